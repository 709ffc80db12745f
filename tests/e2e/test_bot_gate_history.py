"""The status `proctor` when heads come back, targets move on, and one commit has several roles."""

import pytest

from bot_thread import BotThread
from test_bot_gate import CHECK, WAIVES, description
from test_bot_merge_queue import announce, make_group


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    project.script("check", CHECK)
    project.stage("CPU-One", "./check a")
    project.stage("CPU-Late", "./check late", phase="post_merge")
    yield thread
    thread.close()


def move_head(bot, commit):
    bot.project.git("reset", "--hard", commit)
    bot.pull["head"]["sha"] = commit
    bot.announce("synchronize")
    bot.server.await_quiet()


def run_after_push(bot, commit):
    bot.server.deliver("push", {"ref": "refs/heads/main", "after": commit, "sender": {"login": "writer"},
                                "repository": {"full_name": "acme/engine", "default_branch": "main"}})
    bot.server.await_quiet()


@pytest.mark.parametrize("opens_first", [True, False])
def test_a_green_post_merge_run_proves_nothing_for_a_pull_request_to_another_branch(project, bot, opens_first):
    bot.open()
    project.git("branch", "release", "main")
    commit = bot.on_main(lambda: project.write("code", ""))
    bot.pull["base"]["ref"] = "release"
    for opens in (opens_first, not opens_first):
        (move_head if opens else run_after_push)(bot, commit)
    assert (bot.state(), bot.state(commit, "proctor/post-merge")) == ("pending", "success")
    assert description(bot) == "Not tested against release, only on main; post /bot run"
    bot.say(f"/bot run --commit {commit}")
    bot.announce("edited")
    bot.server.await_quiet()
    assert bot.state() == "success"


def test_a_retry_reaches_green_after_a_force_push_has_removed_the_failing_test(project, bot):
    bot.open().say("/bot run")
    good = bot.head
    project.stage("CPU-One", "./check a", "false")
    bot.push()
    bot.say("/bot run")
    move_head(bot, good)
    assert "`/bot retry` runs" in bot.say("/bot status")
    bot.say(f"/bot retry --commit {good}")
    assert bot.state() == "success"


def test_the_comment_says_how_to_get_past_a_failure_that_the_target_has_fixed(project, bot):
    project.write("bad-a", "")
    advice = "If `main` has had a fix since, `/bot run` takes its new tip."
    assert advice not in bot.open().say("/bot run")
    bot.on_main(lambda: project.git("rm", "bad-a"))
    assert advice in bot.say("/bot retry") and bot.state() == "failure"
    bot.say("/bot run")
    assert bot.state() == "success"


def test_a_failure_that_is_known_on_the_target_gets_that_advice_at_once(project, bot):
    project.write("bad-a", "")
    bot.open()
    run_after_push(bot, project.git("rev-parse", "main"))
    assert "`/bot run` takes its new tip" in bot.say("/bot run")


def test_a_build_that_differs_each_time_does_not_erase_the_failure_of_an_unwaived_test(project, bot):
    project.write(".gitignore", "built\n")
    project.script("compile", '{ cat check; date "+# %s%N"; } > built; chmod +x built')
    project.stage("CPU-Build", run=["./compile"])
    project.stage("CPU-Two", "./built b", "./check c", needs=["CPU-Build"], inputs={"probe": ["sha256sum", "built"]})
    project.write(WAIVES, "./built b SKIP (bug 1)\n")
    (project.scratch / "break-b").touch()
    bot.open(lambda: project.write(WAIVES, "")).say("/bot run")
    (project.scratch / "break-b").unlink()
    assert "3 of 6 passed" in bot.say("/bot run") and bot.state() == "failure"


def test_a_flag_that_alters_the_fingerprint_does_not_erase_a_failure(project, bot):
    project.config(inputs={"ignore": ["*.md"]})
    project.write(WAIVES, "./check a SKIP (bug 1)\n")
    (project.scratch / "break-a").touch()
    bot.open(lambda: project.write(WAIVES, "")).say("/bot run --ignore-waivers")
    (project.scratch / "break-a").unlink()
    project.write("notes.md", "")
    bot.push()
    assert "3 of 6 passed" in bot.say("/bot run") and bot.state() == "failure"


def test_a_merge_group_fails_while_a_failure_stands_in_its_pull_request(project, bot):
    bot.open(lambda: project.write("bad-late", "")).say("/bot run")
    bot.say("/bot run --stage-list CPU-Late")
    assert bot.state() == announce(bot, make_group(project, 1)) == "failure"


def test_a_failure_follows_its_test_into_a_renamed_stage(project, bot):
    bot.open(lambda: project.write("bad-late", "")).say("/bot run --stage-list CPU-Late")
    project.git("rm", "stages/01-CPU-Late.yml")
    project.stage("CPU-Later", "./check late", phase="post_merge")
    bot.push()
    bot.say("/bot run")
    assert bot.state() == "failure"
    project.git("rm", "bad-late")
    bot.push()
    bot.say("/bot retry")
    assert bot.state() == "success"


def test_a_retry_runs_a_demoted_stage_again_if_it_has_only_skipped(project, bot):
    bot.server.config["inventory"] = project.inventory(1)
    project.script("maybe", '[ -e "$S/ready" ] || exit 77')
    project.stage("H100-One", "./maybe")
    bot.open(lambda: project.stage("H100-One", "./maybe", phase="post_merge"))
    assert "`/bot run --extra-stage H100-One` runs" in bot.say("/bot run") and "skip list" not in description(bot)
    assert "`/bot retry` runs" in bot.say("/bot run --extra-stage H100-One") and bot.state() == "error"
    (project.scratch / "ready").touch()
    bot.say("/bot retry")
    assert bot.state() == "success"
