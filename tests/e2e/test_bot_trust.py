"""A pull request is untrusted. It can neither weaken its own tests unnoticed nor reach the server's data."""

import os
import pwd
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bot_thread import BotThread
from fake_github import TOKEN
from harness import BUILD, Project

DOCS_RULE = {"only": [{"paths": ["docs/*", "*.txt"], "keep": []}]}


def test_the_targets_change_rules_can_leave_nothing_to_run(project, bot):
    project.config(changes=DOCS_RULE)
    project.stage("CPU-One", "./note a")
    reply = bot.open(lambda: project.write("docs/a.md", "text")).say("/bot run")
    assert "Run 1 passed" in reply and "only docs/*, *.txt changed" in reply and project.noted("ran") == []
    assert bot.state() == "success" and "Nothing to run" in bot.statuses()[-1]["description"]
    assert "no full run" in bot.say("/bot reuse-pipeline", "lead")


def test_submodules_and_ignored_files_count_as_changes(project, bot):
    bot.server.repository["submodules"] = False
    project.config(changes=DOCS_RULE)
    project.stage("CPU-One", "false")
    project.write(".gitmodules", '[submodule "lib"]\npath = lib\nurl = ./lib\nignore = all\n')
    (project.root / "lib").mkdir()
    project.commit()
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    for change in (lambda: project.git("update-index", "--cacheinfo", f"160000,{'2' * 40},lib"),
                   lambda: project.git("add", "-f", project.write("__pycache__/m.pyc", "code"))):
        assert " failed" in bot.open(change).say("/bot run") and bot.state() == "failure"


def test_a_second_pull_request_cannot_make_the_same_head_pass(project, bot):
    project.config(changes=DOCS_RULE)
    project.stage("CPU-One", "false")
    bot.open(lambda: project.write("code.c", "")).say("/bot run")
    project.git("branch", "side")
    bot.number = 2
    bot.forge.open_pull(2, bot.head)
    bot.pull["base"]["ref"] = "side"
    assert "Pull request 1 has the same head and another target" in bot.say("/bot run")
    assert bot.state() == "failure"


def test_moved_tests_and_changed_settings_are_listed_apart_from_removals(project, bot):
    bot.server.repository["test"] = "head"
    moved = [f"./note {number}" for number in range(60)]
    project.stage("CPU-A", *moved, "./note kept", "./note z-gone")
    project.stage("CPU-B", "./note b")
    project.write("other.txt", "./note kept SKIP (bug 1)\n")

    def change():
        project.stage("CPU-A", "./note kept", env={"PYTEST_ADDOPTS": "-k nothing"})
        project.stage("CPU-B", "./note b", *moved)
        project.config(waives="other.txt")

    bot.open(change).on_main(lambda: project.stage("CPU-B", "./note b", "./note newer"))
    reply = bot.say("/bot plan")
    assert "- the stage `CPU-A`: given another environment\n- `./note z-gone` in `CPU-A`: removed\n\n" in reply
    assert "`./note 0` in `CPU-A`: now in `CPU-B`" in reply and "has since gained 1 test" in reply
    assert "**Waivers added**\n\n- `./note kept SKIP (bug 1)`" in reply


def test_links_that_a_test_leaves_in_its_workspace_are_not_followed(project, bot):
    victim = project.write(project.scratch / "victim", "untouched")
    project.script("plant", f"ln -s {victim} ../2.1-CPU-One-test_it_py.1.txt")
    project.write("test_it.py", "def test_a(): pass")
    command = ["sh", "-c", f'cp "$0" "$S/list"; exec {sys.executable} -m pytest "$@"', "{list}"]
    project.config(runners=[{"match": "*.py", "kind": "pytest", "command": command}])
    project.stage("CPU-Plant", run=["./plant"])
    project.stage("CPU-One", "test_it.py", needs=["CPU-Plant"])
    bot.server.config["tests"]["wrapper"] = ["env"]
    assert "Run 1 passed" in bot.open().say("/bot run --debug --stage-list CPU-One")
    assert victim.read_text() == "untouched" and project.noted("list") == ["test_it.py"]
    assert not any(path.is_symlink() for path in (bot.server.state / "work/run-1/tests").iterdir())


def test_a_pull_requests_own_change_rules_do_not_count(project, bot):
    project.stage("CPU-One", "false")
    reply = bot.open(lambda: project.config(changes={"only": [{"paths": ["*"], "keep": []}]})).say("/bot run")
    assert "Run 1 failed" in reply and "It edits `proctor.yml`" in reply and bot.state() == "failure"


@pytest.mark.parametrize("keys, how", [
    ({"disabled": "slow"}, "disabled"),
    ({"phase": "post_merge"}, "moved to post-merge"),
    ({"on_demand": True}, "made on-demand"),
    ({"gpus": 0}, "moved to other hardware"),
    (None, "removed"),
])
def test_a_run_without_a_required_stage_needs_someone_on_the_skip_list(project, bot, keys, how):
    project.stage("CPU-One", "./note a")
    project.stage("H100-Two", "./note b")
    bot.open(lambda: project.stage("H100-Two", "./note b", **keys) if keys else project.git("rm", "stages/01*"))
    reply = bot.say("/bot run")
    assert "Run 1 passed, but lacks a required stage" in reply and f"the stage `H100-Two`: {how}" in reply
    assert bot.state() == "failure"
    assert "no full run" in bot.say("/bot reuse-pipeline", "lead")
    assert "approves" in bot.say("/bot run", "lead") and bot.state() == "success"


def test_a_stage_that_the_target_has_gained_is_required_too(project, bot):
    bot.server.repository["test"] = "head"
    project.stage("CPU-One", "./note a")
    bot.open().on_main(lambda: project.stage("CPU-New", "./note b"))
    reply = bot.say("/bot run")
    assert "`CPU-New`: newer on the target; merge or rebase" in reply and "removes or weakens" not in reply
    assert bot.state() == "failure"
    bot.on_main(lambda: project.write("proctor.yml", "nonsense: 1"))
    assert "its required stages are not known" in bot.say("/bot run") and bot.state() == "failure"


def test_a_pull_request_that_removes_every_stage_cannot_pass(project, bot):
    project.stage("CPU-One", "false")
    reply = bot.open(lambda: project.git("rm", "-r", "stages")).say("/bot run", "lead")
    assert "nothing is selected" in reply and "`CPU-One`: removed" in reply and bot.forge.statuses == []


def test_removed_tests_and_changed_waivers_are_listed_with_the_unwaived_results(project, bot):
    bot.server.repository["test"] = "head"
    project.stage("CPU-One", "./note kept", "./note gone", "./note marked", "./note newly", "./note later")
    project.stage("CPU-Post-Merge", "./note back", "./note other")
    project.write("waives/waives.txt", "./note back SKIP (bug 1)\n")

    def change():
        project.stage("CPU-One", "./note kept", "./note marked SKIP (slow)", "./note newly", "./note later")
        project.write("waives/waives.txt", "./note newly SKIP (bug 2)\n")

    bot.open(change).on_main(
        lambda: project.write("waives/waives.txt", "./note back SKIP (bug 1)\n./note later SKIP (bug 3)\n"))
    reply = bot.say("/bot run")
    assert sorted(project.noted("ran")) == ["back", "back", "back", "kept"]
    assert "`./note gone` in `CPU-One`: removed" in reply
    assert "`./note marked` in `CPU-One`: waived in its list" in reply
    assert "**Waivers added**\n\n- `./note newly SKIP (bug 2)`\n\n" in reply
    assert "**Waivers removed**\n\n- `./note back SKIP (bug 1)`\n\n" in reply
    assert "`./note back` in `CPU-Post-Merge`: passed" in reply
    assert "`./note back` in `CPU-Post-Merge`: not in this run" in bot.say("/bot run --stage-list CPU-One")


def test_a_status_does_not_survive_a_change_of_target(project, bot):
    project.stage("CPU-One", "./note a")
    bot.open().say("/bot run")
    bot.pull["base"]["ref"] = "release"
    bot.announce("edited")
    bot.server.await_quiet()
    assert bot.state() == "error"


def test_paths_cannot_leave_the_checkout(project, bot):
    outside = project.write(project.scratch / "outside/hidden.yml", "private words: here")
    project.stage("CPU-One", "./note a")
    bot.open()
    for change in (
        lambda: project.config(stages=str(outside.parent)),
        lambda: project.config(waives="../../../../../../../../../../../.." + str(outside)),
        lambda: project.config(runners=[{"match": "*", "kind": "command", "dir": ".."}]),
        lambda: (project.root / "stages/link.yml").symlink_to(outside),
        lambda: (project.root / "test_lists/link").symlink_to(outside.parent),
        lambda: [(project.root / "proctor.yml").unlink(), (project.root / "proctor.yml").symlink_to(outside)],
    ):
        project.git("reset", "--hard", "main")
        change()
        bot.push()
        reply = bot.say("/bot run")
        assert "leads out of the checkout" in reply and "private words" not in reply
    assert project.noted("ran") == []


def test_tests_get_no_secret_and_only_the_allowed_variables(project, bot):
    project.script("look", 'env > "$S/env"; cat .git/config /proc/$PPID/environ > "$S/files"')
    project.stage("CPU-One", "./look")
    bot.server.env.update(CLOUD_KEY="hush", MODELS="/models", PROCTOR_PAGES_PASSWORD="hush")
    bot.server.config["tests"]["env"] += ["MODELS", "PROCTOR_*"]
    bot.open().say("/bot run")
    seen = (project.scratch / "env").read_text() + (project.scratch / "files").read_text()
    assert "MODELS=/models" in seen and not re.search(f"hush|{TOKEN}|FORGE|{project.root}", seen)


def test_forks_are_refused_unless_the_operator_allows_them(project, bot):
    project.stage("CPU-One", "./note a")
    assert "comes from a fork" in bot.open(fork=True, author="outsider").say("/bot run")
    bot.server.stop()
    bot.server.repository["forks"] = {"unconfined": True, "require_commit": True}
    bot.server.start()
    for command in ("/bot run", f"/bot run --commit {bot.head[:12]}"):
        assert "must name the whole commit id" in bot.say(command)
    assert project.noted("ran") == []
    assert "Run 1 passed" in bot.say(f"/bot run --commit {bot.head.upper()}")


def test_every_command_goes_through_the_wrapper_which_gets_no_stage_variables(project, bot):
    wrapper = project.script(
        project.scratch / "wrapper", 'echo "$1 ${STEER:-}" >> "$S/wrapped"; shift; SANDBOXED=1 "$@"')
    project.script("check", '[ "$SANDBOXED$STEER" = 1x ] && echo "$1" >> "$S/ran"')
    project.config(hang={"diagnostic": ["./check", "diagnostic"]})
    project.stage("CPU-Step", run=["./check", "step"], env={"STEER": "x"})
    project.stage("CPU-One", "./check test", "sleep 60", "A=b", env={"STEER": "x"}, timeout_s=2)
    bot.server.config["tests"]["wrapper"] = [str(wrapper), "{workspace}"]
    reply = bot.open(fork=True).say("/bot run")
    assert "1 passed, 1 failed, 1 timeout" in reply and sorted(project.noted("ran")) == ["diagnostic", "step", "test"]
    assert project.noted("wrapped")[1:] == [f"{bot.server.state}/work/workspace-1/tests "] * 3


@pytest.fixture
def world_readable_bot():
    """A bot in a folder that other users can reach. They cannot reach pytest's own temporary folders."""
    if os.geteuid() != 0:
        pytest.skip("only root can run tests as another user")
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    thread = BotThread(Project(folder))
    thread.project.scratch.chmod(0o777)
    yield thread
    thread.close()
    shutil.rmtree(folder)


def test_tests_of_every_framework_run_as_another_user_who_cannot_reach_the_store(world_readable_bot):
    bot, project = world_readable_bot, world_readable_bot.project
    project.script("look", f"""set -e; id -un >> "$S/ran"; touch made "$HOME/made" "$TMPDIR/made"
                   git status > /dev/null
                   if ls {bot.server.state}/private || touch ../made; then exit 1; fi""")
    project.write("test_it.py", "import os\ndef test_user(): assert os.getuid() == %d" % pwd.getpwnam("nobody").pw_uid)
    shutil.copy(BUILD / "tests/gtest_sample", project.root)
    project.config(runners=[{"match": "*.py", "kind": "pytest", "command": ["/usr/bin/python3", "-m", "pytest"]},
                            {"match": "gtest*", "kind": "gtest"}])
    project.stage("CPU-One", "./look", "test_it.py", "gtest_sample::Plain.Passes", "./hold a", parallel=False)
    bot.server.config["tests"]["user"] = "nobody"
    bot.open(fork=True).start()
    bot.say("/bot kill")
    assert "3 passed, 1 cancelled" in bot.replies[0] and project.noted("ran") == ["nobody"]


def test_a_kept_workspace_is_entered_as_the_tests_user_who_meanwhile_gets_no_run(world_readable_bot):
    bot, project = world_readable_bot, world_readable_bot.project
    project.stage("CPU-One", "./note test")
    bot.server.config["tests"]["user"] = "nobody"
    reply = bot.open(fork=True).say("/bot run --debug")
    with ThreadPoolExecutor() as pool:
        shell = pool.submit(bot.server.enter, reply, './hold shell; ./note "$(id -un) $HOME"')
        try:
            project.await_note("started")
            assert "is waiting for its turn" in bot.say("/bot run --disable-reuse-test", wait_for_runs=False)
        finally:
            bot.finish()
        assert shell.result() == 0
    assert project.noted("ran") == ["test", f"nobody {bot.server.state}/work/run-1/tests/home", "test"]


def test_a_log_cannot_mention_people_issue_commands_or_exceed_the_comment_limit(project, bot):
    project.write("log", "```\n@everyone <b>\n/bot kill\n" + "`" * 300 + "\n</details>\n/approve é🎉\n" + "wide " * 400)
    # Each test has an error of its own, because the comment shows a shared one only once.
    errors = ["".join(chr(ord("g") + int(digit)) for digit in str(n)) for n in range(400)]
    project.stage("CPU-One", *(f"sh -c 'cat log; echo error: {error}; exit 1' '`@team`' {'n' * 200}"
                               for error in errors))
    reply = bot.open().say("/bot run")
    assert 30_000 < len(reply.encode()) < 65_000 and "400 failed" in reply and "more lines" in reply
    assert not re.search(r"^\s*/", reply, re.M)
    prose = re.sub(r"(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)", "", reply, flags=re.S)
    assert "@everyone" in reply and not re.search("@|<b>|`", prose)
