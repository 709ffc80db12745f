"""GitHub's merge queue, played by a stand-in that sends the documented events."""

from fake_github import REPOSITORY
from harness import wait_until


def make_group(project, pull, parent="main"):
    """Squashes a pull request onto `parent`, as the queue does, and returns the event's `merge_group`."""
    base = project.git("rev-parse", parent)
    tree = project.git("merge-tree", "--write-tree", base, f"change-{pull}")
    commit = project.git("commit-tree", "-p", base, "-m", f"Pull request {pull}", tree)
    ref = f"refs/heads/gh-readonly-queue/main/pr-{pull}-{base}"
    project.git("update-ref", ref, commit)
    return {"head_sha": commit, "head_ref": ref, "base_sha": base, "base_ref": "refs/heads/main"}


def announce(bot, group, action="checks_requested", wait_for_runs=True):
    payload = {"action": action, "merge_group": group, "repository": {"full_name": REPOSITORY},
               "sender": {"login": "writer"}}
    if action == "destroyed":
        bot.forge.queue_refs.pop(group["head_ref"], None)
    else:
        bot.forge.queue_refs[group["head_ref"]] = group["head_sha"]
    bot.server.deliver("merge_group", payload)
    bot.server.await_quiet(wait_for_runs)
    return bot.state(group["head_sha"])


def test_a_proven_group_passes_while_every_slot_is_busy(project, bot):
    bot.server.config["limits"] = {"runs": 1}
    bot.server.repository["checks"] = {"title": {"pattern": ".+", "example": "A change"}}
    project.write(".gitignore", "build\n")
    project.config(inputs={"ignore": ["*.md"]})
    project.stage("CPU-Build", run=["mkdir", "build"], outputs=["build"])
    project.stage("CPU-One", "./note a", needs=["CPU-Build"])
    bot.open().say("/bot run")
    bot.open(lambda: project.stage("CPU-Two", "./hold other", needs=["CPU-One"])).start()
    ran = project.noted("ran")
    group = make_group(project, 1)
    assert announce(bot, group, wait_for_runs=False) == "success" and project.noted("ran") == ran
    assert bot.state(group["head_sha"], "proctor/checks") == "success"
    assert bot.state(group["head_sha"], "proctor/post-merge") is None
    bot.on_main(lambda: project.write("notes.md", "no input"))
    assert announce(bot, make_group(project, 1), wait_for_runs=False) == "success"
    bot.on_main(lambda: project.write("code.c", "an input"))
    assert announce(bot, make_group(project, 1), wait_for_runs=False) == "pending"


def test_two_green_pull_requests_that_break_each_other_fail_in_their_group(project, bot):
    project.script("check", "! { [ -e change-1.txt ] && [ -e change-2.txt ]; }")
    project.stage("CPU-One", "./check")
    for _ in range(2):
        bot.open().say("/bot run")
        assert bot.state() == "success"
    first = make_group(project, 1)
    assert (announce(bot, first), announce(bot, make_group(project, 2, first["head_sha"]))) == ("success", "failure")


def test_a_group_uses_no_other_pull_requests_passes_and_proves_nothing_for_anyone(project, bot):
    project.config(inputs={"ignore": ["change-*"]})
    project.stage("CPU-One", "./note a")
    bot.open().say("/bot run")
    bot.open()
    assert announce(bot, make_group(project, 2)) == "success" and len(project.noted("ran")) == 2
    bot.say("/bot run")
    assert len(project.noted("ran")) == 3


def test_a_group_ahead_does_not_set_the_rules(project, bot):
    project.stage("CPU-One", "./note a")
    project.stage("CPU-Two", "./note b")
    bot.open(lambda: project.stage("CPU-Two", "./note b", disabled="slow"))
    first = make_group(project, 1)
    bot.open()
    assert announce(bot, make_group(project, 2, first["head_sha"])) == "failure"

    project.git("checkout", "change-1")
    bot.number = 1
    bot.say(f"/bot run --commit {bot.head}", "lead")
    bot.number = 2
    bot.open()
    assert announce(bot, first) == announce(bot, make_group(project, 3, first["head_sha"])) == "success"


def test_a_skip_carries_over_and_a_failure_ahead_is_found_without_its_event(project, bot):
    project.stage("CPU-One", "test ! -e change-1.txt")
    bot.open().say("/bot run")
    first = make_group(project, 1)
    bot.forge.queue_refs[first["head_ref"]] = first["head_sha"]
    bot.open()
    bot.say(f"/bot skip --comment urgent --commit {bot.head}", "lead")
    behind = make_group(project, 2, first["head_sha"])
    assert announce(bot, behind) == "failure"
    assert bot.statuses(behind["head_sha"])[-1]["description"] == "A failure stands in pull request 1"
    assert announce(bot, make_group(project, 2)) == "success" and "run 2 is queued" not in bot.server.log


def test_a_destroyed_group_cancels_its_run_even_if_that_news_comes_first(project, bot):
    project.stage("CPU-One", "./hold group")
    bot.open().open()
    group, late = make_group(project, 1), make_group(project, 2)
    assert announce(bot, group, wait_for_runs=False) == "pending"
    wait_until(lambda: project.noted("started"))
    assert announce(bot, group, "destroyed") == "error"
    announce(bot, late, "destroyed")
    assert announce(bot, late) is None and project.noted("started") == ["group"]
