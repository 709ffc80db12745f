"""Observed inputs on the server: whose observations count, what the gate makes of them, and the audit."""

import re
import sys

import pytest

from fake_github import timestamp
from test_bot_merge_queue import announce, make_group
from test_bot_reuse import post_merge

# Reads one file, and fails for its content or while the file $S/break-NAME exists, which no observation holds.
CHECK = 'echo "$1" >> "$S/ran"; read -r text < "lib/$1"; [ "$text" != bad ] && [ ! -e "$S/break-$1" ]'


@pytest.fixture
def observed(project, bot):
    """Two tests have passed on main, and each has read a file of its own."""
    bot.server.repository["on_failure"] = {"bisect": False}  # its runs would count among those of the audit
    bot.server.config["inventory"] = project.inventory(2)
    project.config(inputs={"observe": True})
    project.script("check", 'while [ -e "$S/wait" ]; do sleep 0.05; done; ' + CHECK)
    for name in "abc":
        project.write(f"lib/{name}", "1\n")
    project.stage("H100-One", "./check a", "./check b")
    bot.open()
    assert sorted(post_merge(project, bot)) == ["a", "b"]
    return bot


def ran(project, bot, command="/bot run"):
    before = len(project.noted("ran"))
    bot.say(command)
    return sorted(project.noted("ran")[before:])


def push(project, bot, **files):
    for name, text in files.items():
        project.write(f"lib/{name}", f"{text}\n")
    bot.push()


def merge(project, bot):
    branch = project.git("branch", "--show-current")
    bot.on_main(lambda: project.git("merge", "--squash", branch))
    close(bot, merged_at=timestamp())


def close(bot, **fields):
    bot.pull.update(state="closed", updated_at=timestamp(), **fields)
    bot.announce("closed")
    bot.server.await_quiet()


def misses(bot):
    return bot.server.metrics()["reuse_missed_total"]


def test_a_pull_request_runs_only_what_it_reaches_and_says_so_first(project, observed):
    push(project, observed, a=2)
    (project.scratch / "wait").touch()
    reply = observed.say("/bot run", wait_for_runs=False)
    (project.scratch / "wait").unlink()
    assert "The change reaches 1 of 2 observed tests. 1 test will run" in reply
    assert re.search(r"1 test will be reused, which saves about [\d.]+s of GPU time", reply)
    observed.server.await_quiet()
    assert project.noted("ran")[2:] == ["a"] and observed.state() == "success"
    push(project, observed, c=2)
    assert ran(project, observed) == [] and observed.state() == "success"
    push(project, observed, a=3, b=3)
    assert ran(project, observed, "/bot run --test './check a'") == ["a"] and observed.state() == "pending"
    assert ran(project, observed, "/bot run --test './check b'") == ["b"] and observed.state() == "success"


def test_the_reused_file_of_a_split_entry_proves_it_only_until_that_file_fails_elsewhere(project, bot):
    runner = {"match": "*", "kind": "pytest", "split": "file", "command": [sys.executable, "-m", "pytest"]}
    project.config(inputs={"observe": True}, runners=[runner])
    project.script("check", CHECK)
    for name in "ab":
        project.write(f"lib/{name}", "1\n")
        project.write(f"test_{name}.py", f"import os\ndef test_it(): assert os.system('./check {name}') == 0\n")
    project.stage("CPU-Suite", "*")
    project.write("change-1.txt", "")  # Python lists this folder, so a new name in it would reach both files
    bot.open(lambda: project.write("lib/a", "2\n"))
    post_merge(project, bot)
    plan = bot.say("/bot plan")
    assert "reaches 1 of 2 observed tests" in plan and "1 file of a split entry will be reused" in plan
    assert ran(project, bot) == ["a"] and bot.state() == "success"
    (project.scratch / "break-b").touch()
    bot.on_main(lambda: project.write("lib/c", "1\n"))
    post_merge(project, bot)
    assert bot.state() == "pending" and misses(bot) == 1 and "It fails in test_b.py." in bot.server.log
    assert "b" in ran(project, bot, "/bot retry") and bot.state() == "failure"


def test_no_other_pull_request_or_group_takes_a_pull_requests_observation(project, observed):
    push(project, observed, a=2)
    assert ran(project, observed) == ["a"]
    observed.open(lambda: project.write("lib/a", "2\n"))
    assert ran(project, observed) == ["a"]
    first = make_group(project, 1)
    before = len(project.noted("ran"))
    assert announce(observed, first) == "success" and project.noted("ran")[before:] == []
    assert announce(observed, make_group(project, 2, first["head_sha"])) == "success"
    assert project.noted("ran")[before:] == ["a"]


def test_a_pull_request_cannot_turn_observation_on(project, bot):
    project.stage("CPU-One", "./note a")
    assert ran(project, bot.open(lambda: project.config(inputs={"observe": True}))) == ["a"]
    push(project, bot, c=2)
    assert ran(project, bot) == ["a"]


def test_without_post_merge_runs_nothing_is_reused_by_observation(project, bot):
    bot.server.repository["post_merge"] = False
    project.config(inputs={"observe": True})
    project.stage("CPU-One", "./note a")
    assert ran(project, bot.open()) == ["a"] and "'observe' is ignored" in bot.replies[-1]
    push(project, bot, c=2)
    assert ran(project, bot) == ["a"]


def test_a_failure_stands_again_when_what_it_read_comes_back(project, observed):
    push(project, observed, a=2)
    (project.scratch / "break-a").touch()
    assert ran(project, observed) == ["a"] and observed.state() == "failure"
    (project.scratch / "break-a").unlink()
    push(project, observed, a=3)
    assert ran(project, observed) == ["a"] and observed.state() == "success"
    assert "flaky" not in observed.statuses()[-1]["description"]
    push(project, observed, a=2, c=2)
    assert ran(project, observed, "/bot run --test './check b'") == [] and observed.state() == "failure"
    assert ran(project, observed, "/bot retry") == ["a"] and observed.state() == "success"
    assert "flaky (1 of 2 passed)" in observed.statuses()[-1]["description"]


def test_an_added_entry_keeps_its_repeats_and_its_failure_over_a_change_that_does_not_reach_it(project, observed):
    project.stage("H100-One", "./check a", "./check b", "./check c")
    observed.push()
    assert ran(project, observed) == ["c"] * 3
    push(project, observed, d=1)
    assert ran(project, observed) == [] and observed.state() == "success"
    push(project, observed, c=2)
    (project.scratch / "break-c").touch()
    observed.say("/bot run")
    (project.scratch / "break-c").unlink()
    push(project, observed, d=2)
    assert "c" in ran(project, observed) and observed.state() == "failure"
    push(project, observed, c=3)
    assert ran(project, observed) == ["c"] * 3 and observed.state() == "success"


def test_the_audit_shows_a_miss_ends_the_reuse_and_turns_observation_off(project, observed):
    assert ran(project, observed) == [] and observed.state() == "success" and misses(observed) == 0
    (project.scratch / "break-a").touch()
    commit = observed.on_main(lambda: project.write("lib/c", "2\n"))
    assert sorted(post_merge(project, observed)) == ["a", "b"] and misses(observed) == 1
    assert "Reuse missed 1 failure" in observed.statuses(commit, "proctor/post-merge")[-1]["description"]
    assert f"./check a in H100-One fails on {commit[:7]}" in observed.server.log
    assert observed.state() == "pending" and "`./check a` in `H100-One` failed in run 3" in observed.replies[-1]

    (project.scratch / "break-a").unlink()
    observed.on_main(lambda: project.write("lib/c", "3\n"))
    post_merge(project, observed)
    assert ran(project, observed.open()) == ["a"] and misses(observed) == 1


def test_a_miss_on_the_target_also_ends_the_reuse_of_a_pull_requests_own_observation(project, observed):
    push(project, observed, a=2)
    observed.say("/bot run")
    push(project, observed, d=1)
    assert ran(project, observed) == [] and observed.state() == "success"
    (project.scratch / "break-a").touch()
    observed.on_main(lambda: project.write("lib/c", "2\n"))
    post_merge(project, observed)
    (project.scratch / "break-a").unlink()
    assert observed.state() == "pending"
    assert ran(project, observed, "/bot retry") == ["a"] and observed.state() == "success"


@pytest.mark.parametrize("is_merged", [True, False])
def test_the_audit_covers_the_observations_of_a_pull_request_only_once_it_is_merged(project, observed, is_merged):
    push(project, observed, a=2)
    observed.say("/bot run")
    push(project, observed, c=2)
    assert ran(project, observed) == []
    if is_merged:
        merge(project, observed)
    else:
        close(observed)
        observed.on_main(lambda: project.write("lib/a", "2\n"))
    (project.scratch / "break-a").touch()
    post_merge(project, observed)
    assert observed.state(project.git("rev-parse", "main"), "proctor/post-merge") == "failure"
    assert misses(observed) == int(is_merged)


def test_a_miss_in_a_pull_request_does_not_turn_observation_off_for_others(project, observed):
    (project.scratch / "break-a").touch()
    assert "Failures that reuse missed" in observed.say("/bot run --disable-reuse-test")
    (project.scratch / "break-a").unlink()
    observed.on_main(lambda: project.write("lib/c", "2\n"))
    post_merge(project, observed)
    assert ran(project, observed.open()) == [] and observed.state() == "success"
