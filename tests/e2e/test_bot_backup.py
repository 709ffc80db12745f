"""Backing up a live server, restoring it, and sharing its store with `proctor run`."""

import re
import shutil

import pytest

from harness import wait_until


def back_up(project, bot, name="backup", code=0):
    folder = bot.server.folder / name
    done = project.proctor("serve", "--config", bot.server.write_config(), "--backup", folder, code=code)
    return done.err if code else folder


def restore(bot, backup):
    """Follows the documented steps."""
    bot.server.stop()
    shutil.rmtree(bot.server.state / "private")
    shutil.copytree(backup / "private", bot.server.state / "private", symlinks=True)
    seen = len(bot.forge.requests)
    bot.server.start()
    wait_until(lambda: any(request.path.endswith("/branches/main") for request in bot.forge.requests[seen:]))
    bot.server.await_quiet()


def number_of(reply):
    return int(re.search(r"### Run (\d+)", reply)[1])


def test_after_a_restore_no_command_is_repeated_and_no_number_is_given_twice(project, bot):
    project.stage("CPU-One", "./hold a")
    bot.open().start()
    backup = back_up(project, bot)
    assert (backup / "private").stat().st_mode & 0o777 == 0o700
    bot.finish()
    bot.say("/bot run --disable-reuse-test")
    bot.say("/bot run", "stranger")
    again = bot.post("/bot plan")
    bot.server.await_quiet()
    before = bot.replies, list(bot.forge.statuses), project.noted("started")
    numbers = [2]
    for _ in range(2):
        restore(bot, backup)
        bot.server.deliver("issue_comment", again)
        bot.server.await_quiet()
        assert (bot.replies, bot.forge.statuses, project.noted("started")) == before
        numbers.append(number_of(bot.say("/bot run --disable-reuse-test")))
        assert bot.state() == "success"
        before = bot.replies, list(bot.forge.statuses), project.noted("started")
    assert numbers == sorted(set(numbers))


@pytest.mark.parametrize("command", ["/bot run --disable-reuse-test", "/bot run --stage-list CPU-Extra"])
def test_a_failure_after_the_backup_still_stands(project, bot, command):
    project.script("moody", 'test ! -e "$S/broken"')
    project.stage("CPU-One", "./moody a", "./note a")
    project.stage("CPU-Extra", "./moody b", on_demand=True)
    bot.open(lambda: project.script("moody", 'test ! -e "$S/broken" # changed')).say("/bot run")
    backup = back_up(project, bot)
    (project.scratch / "broken").touch()
    bot.say(command)
    restore(bot, backup)
    for later in ("/bot run --test './note a'", "/bot run"):
        assert "./moody" in bot.say(later) and bot.state() == "failure"
    (project.scratch / "broken").unlink()
    bot.say("/bot retry")
    assert bot.state() == "success"


def test_a_restore_does_not_go_back_to_a_merge_that_passed(project, bot):
    project.stage("CPU-One", "./note a")
    bot.open().say("/bot run")
    backup = back_up(project, bot)
    base = bot.on_main(lambda: project.stage("CPU-Two", "test ! -e change-1.txt"))
    assert "Run 2 failed" in bot.say("/bot run")
    restore(bot, backup)
    bot.announce("edited")
    bot.server.await_quiet()
    assert bot.state() == "error"  # what the forgotten merge required is unknown, so it must be tested again
    for command in ("/bot run --test './note a'", "/bot retry"):
        assert base[:7] in bot.say(command) and bot.state() == "failure"


def test_a_backup_has_the_results_and_the_logs_and_a_waiting_run_goes_on_from_it(project, bot):
    bot.server.config.update(limits={"runs": 1}, pages="public")
    project.script("speak", "echo spoken")
    project.stage("CPU-One", "./speak")
    bot.open().say("/bot run")
    bot.open(lambda: project.stage("CPU-One", "./hold a")).start()
    bot.open().say("/bot run", wait_for_runs=False)
    backup = back_up(project, bot)
    bot.server.stop()
    bot.let_go()
    restore(bot, backup)
    assert "Run 3 passed" in bot.replies[0] and bot.state() == "success"
    [log] = (bot.server.state / "private/stores/acme/engine/runs/1").glob("*.log")
    assert "spoken" in bot.server.request(f"/runs/1/logs/{log.name}").text
    assert '"passed"' in bot.server.request("/runs/1.json").text


def test_a_backup_never_overwrites_anything(project, bot):
    assert "nothing to back up" in back_up(project, bot, code=2)
    bot.open()
    back_up(project, bot)
    assert "give a new or empty folder" in back_up(project, bot, code=2)
    assert "inside the folder that is copied" in back_up(project, bot, "state/private/copy", code=2)


@pytest.mark.parametrize("bot_run_waits", [False, True])
def test_a_run_into_the_servers_store_takes_no_number_of_the_bots(project, bot, bot_run_waits):
    bot.server.config["limits"] = {"runs": 1}
    project.stage("CPU-One", "./note a")
    bot.open(lambda: project.stage("CPU-One", "./hold a")).start()
    bot.open()
    if bot_run_waits:
        bot.say("/bot run", wait_for_runs=False)
    nightly = project.proctor("run", "--json", PROCTOR_STATE=str(bot.server.state / "private/stores/acme/engine"))
    if not bot_run_waits:
        bot.say("/bot run", wait_for_runs=False)
    bot.finish()
    assert sorted([nightly.json["run"], number_of(bot.replies[0])]) == [2, 3] and bot.state() == "success"
