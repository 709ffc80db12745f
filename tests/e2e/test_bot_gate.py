"""The status `proctor` as a function of all the evidence, through the real server and its run processes."""

import os
import signal
import sys

import pytest

from bot_thread import BotThread
from harness import wait_until

WAIVES = "waives/waives.txt"
# Fails while the file $S/break-NAME exists, or the checkout has the file bad-NAME.
CHECK = 'echo "$1" >> "$S/ran"; [ ! -e "$S/break-$1" ] && [ ! -e "bad-$1" ] || { echo "ValueError: $1"; exit 1; }'


@pytest.fixture
def bot(project):
    thread = BotThread(project)
    thread.server.config["inventory"] = project.inventory(2)
    project.script("check", CHECK)
    project.stage("H100-One", "./check a", "./check b")
    project.stage("H100-Two", "./check c")
    project.stage("H100-2_GPUs-Multi", "./check multi")
    yield thread
    thread.close()


def ran(project):
    """Returns what has run since the last call."""
    names = sorted(project.noted("ran"))
    (project.scratch / "ran").unlink(missing_ok=True)
    return names


def description(bot):
    return bot.statuses()[-1]["description"]


def test_partial_runs_add_up_and_a_later_failure_ends_the_green_until_a_flaky_pass(project, bot):
    bot.open()
    assert "no status yet" in bot.say("/bot status") and bot.state() is None
    reply = bot.say("/bot run --test './check a'")
    assert "- `./check b` in `H100-One`\n- `./check c` in `H100-Two`\n\n`/bot retry` runs" in reply
    bot.say("/bot run --stage-list H100-Two")
    assert bot.state() == "pending" and "1 test still missing" in description(bot)
    bot.say("/bot retry")
    assert bot.state() == "success" and ran(project) == ["a", "b", "c"]
    assert "nothing to retry" in bot.say("/bot retry")

    (project.scratch / "break-c").touch()
    bot.say("/bot run --stage-list H100-Two --repeat 2")
    assert bot.state() == "failure" and "ValueError: c" in description(bot)
    (project.scratch / "break-c").unlink()
    ran(project)
    assert "`./check c` in `H100-Two` failed in run 4" in bot.say("/bot status") and ran(project) == []
    assert "`./check c` in `H100-Two`: 2 of 4 passed" in bot.say("/bot retry") and ran(project) == ["c"]
    assert bot.state() == "success" and "flaky (2 of 4 passed)" in description(bot)


def test_a_failure_that_is_not_required_outlives_plain_runs_pushes_pruning_and_its_pull_request(project, bot):
    bot.server.config["keep"] = {"runs": 1}
    bot.open(lambda: project.write("bad-multi", ""))
    bot.say("/bot run --only-multi-gpu-test")
    assert ran(project) == ["multi", "multi"]  # once more on the target, where it passes
    bot.server.stop()
    bot.server.start()
    project.write("more.txt", "")
    bot.push()
    bot.number = 2
    bot.forge.open_pull(2, bot.head)
    bot.announce("opened")
    assert "`./check multi` failed" in bot.say("/bot run --disable-fail-fast") and bot.state() == "failure"
    project.write(WAIVES, "./check multi SKIP (bug 1)\n")
    bot.push()
    ran(project)
    bot.say("/bot run")
    assert bot.state() == "success" and ran(project) == []


def test_a_failure_that_the_target_shares_stops_standing_once_it_has_run_there(project, bot):
    project.write("bad-multi", "")
    bot.open()
    reply = bot.say("/bot run --add-multi-gpu-test --disable-fail-fast")
    assert "failing with the same error on `main`" in reply and bot.state() == "success"
    assert ran(project).count("multi") == 2 and bot.statuses(project.git("rev-parse", "main")) == []
    bot.say("/bot run --only-multi-gpu-test")
    assert ran(project) == ["multi"] and bot.state() == "success"


def test_a_failure_counts_although_its_runs_process_was_killed(project, bot):
    project.script("crash", '[ ! -e "$S/armed" ] || { echo "ValueError: lost"; exit 1; }')
    project.stage("H100-Late", "./crash", "./hold x")
    bot.let_go()
    bot.open().say("/bot run")
    assert bot.state() == "success"
    (project.scratch / "go").unlink()
    (project.scratch / "armed").touch()
    bot.start("/bot run --stage-list H100-Late --disable-reuse-test")
    wait_until(lambda: bot.state() == "pending")
    (project.scratch / "armed").unlink()
    os.kill(*bot.server.run_processes(), signal.SIGKILL)
    bot.finish()
    assert bot.state() == "failure" and "./crash failed (1 of 2 passed)" in description(bot)


def test_a_pull_request_cannot_lower_its_repeats_and_an_unstable_entry_has_none(project, bot):
    project.config(gate={"repeat_changed": 4})

    def change():
        project.config(gate={"repeat_changed": 1})
        project.stage("H100-Two", "./check c", "./check new", "./check shaky UNSTABLE (bug 2)")

    project.write("test_lists/durations.json", '{"./check new": 10}')
    reply = bot.open(change).say("/bot plan")
    assert "about 1m 00s of GPU time. This pull request unwaives or adds 1 test, which must pass 4 times" in reply
    assert "That counts each test once" in reply
    bot.say("/bot run --test './check new' --repeat 1")
    bot.say("/bot run")
    assert ran(project) == ["a", "b", "c", *["new"] * 4, "shaky"] and bot.state() == "success"


def test_a_case_of_an_entry_can_fail_it_but_not_prove_it(project, bot):
    project.write("test_x.py", "import os\ndef test_good(): pass\n"
                               "def test_bad(): assert not os.path.exists(os.environ['S'] + '/break-x')\n")
    project.config(runners=[{"match": "test_*", "kind": "pytest", "command": [sys.executable, "-m", "pytest"]}])
    project.stage("CPU-Py", "test_x.py")
    bot.open().say("/bot run --exclude-test test_x.py::test_bad")
    assert "- `test_x.py` in `CPU-Py`" in bot.say("/bot run --test test_x.py::test_bad") and bot.state() == "pending"
    bot.say("/bot retry")
    assert bot.state() == "success"
    (project.scratch / "break-x").touch()
    bot.say("/bot run --test test_x.py::test_bad --disable-reuse-test")
    assert bot.state() == "failure"
