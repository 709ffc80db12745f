"""The pull requests in which the server proposes an edit of the waive file."""

import json
import os
import re
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing

import pytest

from harness import wait_until

WAIVES = "waives/waives.txt"
BEFORE = b"# Keep this file sorted.\r\n\r\n./check old   SKIP (bug 1)\r\n"
# Fails if the checkout has the file bad-NAME-STAGE, where STAGE is the stage's $WHERE.
CHECK = 'echo "$1" >> "$S/ran"; [ ! -e "bad-$1-$WHERE" ] || { echo "ValueError: $1"; exit 1; }'
WAIVE_A = '/bot waive ./check a --reason "bug 7"'


def tip(project, branch):
    found = subprocess.run(["git", "rev-parse", "--verify", "--quiet", "refs/heads/" + branch], cwd=project.root,
                           capture_output=True, text=True)
    return found.stdout.strip() or None


def waive_file(project, pull):
    return subprocess.check_output(["git", "show", f"{pull['head']['ref']}:{WAIVES}"], cwd=project.root)


def proposals(bot):
    return [pull for pull in bot.forge.pulls.values() if pull["user"]["login"] == "bot"]


def announce_main(project, bot):
    bot.server.deliver("push", {"ref": "refs/heads/main", "after": tip(project, "main"), "sender": {"login": "writer"},
                                "repository": bot.forge.repository})
    bot.server.await_quiet()


def ask(project, bot, key, tries=0, **fields):
    """Queues a request in the place of a schedule or of the watcher of a branch."""
    body = {"key": key, "repository": bot.forge.name, "pull": 0, "branch": "main", "run": 1,
            "commit": tip(project, "main"), "requested_ms": 1_800_000_000_000, **fields}
    with closing(sqlite3.connect(bot.server.state / "private/bot.db", timeout=60)) as store, store:
        store.execute("INSERT INTO waiver_requests (key, repository, body, tries) VALUES (?, ?, ?, ?)",
                      (key, bot.forge.name, json.dumps(body), tries))
    bot.server.await_quiet()


@pytest.fixture
def red(project, bot):
    """On main, `a` fails on the H100 but not on the CPU, and `b` fails on the CPU. Pull request 1 is open."""
    bot.server.config["inventory"] = project.inventory(1)
    bot.server.repository["checks"] = {"title": {"pattern": "(A change|JIRA-.*)"}}
    bot.forge.branch_tip = lambda name: tip(project, name)
    project.script("check", CHECK)
    project.stage("H100-One", "./check a", "./check fine", "./check old", env={"WHERE": "gpu"})
    project.stage("CPU-One", "./check a", "./check b", env={"WHERE": "cpu"})
    project.write(WAIVES, BEFORE)
    project.write("bad-a-gpu", "")
    project.write("bad-b-cpu", "")
    bot.server.repository["on_failure"] = {"bisect": False}
    bot.open()
    announce_main(project, bot)
    (project.scratch / "ran").unlink()
    return bot


def test_a_waiver_is_scoped_proposed_once_and_passes_the_gate_untested_on_a_red_branch(project, red):
    main = tip(project, "main")
    red.pull["state"] = "closed"
    reply = red.say('/bot waive ./check a --reason "fixes #3 (see `log`), @all"')
    [pull] = proposals(red)
    head = tip(project, pull["head"]["ref"])
    line = "full:H100/./check a SKIP (fixes 3 [see `log`], @all) # owner=@writer reason=\"fixes #3 (see `log`), @all\""
    assert f"[#101]({pull['html_url']}) proposes this for `main`:\n\n```diff\n+{line}\n```" in reply
    assert waive_file(project, pull).replace(line.encode() + b"\r\n", b"") == BEFORE
    assert project.git("log", "--format=%P %B", "-1", head) == f"{main} Waive ./check a"
    assert tip(project, "main") == main
    assert "`./check a` in `H100-One`, [run 1]" in pull["body"] and "ValueError: a" in pull["body"]
    assert red.state(head) == red.state(head, "proctor/checks") == "success" and project.noted("ran") == []

    red.on_main(lambda: project.write("unrelated", ""))
    assert "already proposes" in red.say(WAIVE_A, "guest")
    assert proposals(red) == [pull] and tip(project, pull["head"]["ref"]) == head

    # More hardware joins the open pull request, on the new tip, and the first line stays as it is.
    assert "+full:CPU/./check a SKIP (bug 7)" in red.say(WAIVE_A + " --on CPU")
    assert proposals(red) == [pull] and line.encode() in waive_file(project, pull)
    assert project.git("rev-parse", pull["head"]["ref"] + "~") == tip(project, "main")
    assert red.state(tip(project, pull["head"]["ref"])) == "success" and project.noted("ran") == []


def test_a_request_that_changes_nothing_says_why(project, red):
    for command, words in (("waive ./check fine --reason x", "show no failure of `./check fine`"),
                           ("waive ./chekc --reason x", "no list has a test that matches './chekc'"),
                           ("waive ./check old --reason x", "already waived: ./check old   SKIP (bug 1)"),
                           ("waive ./check a --reason x --expires soon", "--expires takes a date"),
                           ("unwaive ./check a", "./check a")):
        reply = red.say("/bot " + command)
        assert words in reply.partition("No pull request was opened.")[2], reply
    assert proposals(red) == [] and project.git("branch", "--list", "proctor/*") == ""


def test_unwaiving_runs_only_that_test_and_a_persons_commit_is_never_overwritten(project, red):
    project.git("checkout", "main")
    project.git("rm", "bad-a-gpu", "bad-b-cpu")
    project.commit()
    announce_main(project, red)
    (project.scratch / "ran").unlink()
    assert "\n-./check old   SKIP (bug 1)\n" in red.say("/bot unwaive ./check old")
    [pull] = proposals(red)
    branch = pull["head"]["ref"]
    assert waive_file(project, pull) == b"# Keep this file sorted.\r\n\r\n"
    assert project.noted("ran") == ["old"] * 3 and red.state(tip(project, branch)) == "success"

    project.git("checkout", branch)
    project.write("fix", "")
    project.git("add", "fix")
    project.git("commit", "--amend", "--no-edit")
    amended = red.head
    project.git("checkout", "main")
    assert "has left it alone" in red.say("/bot unwaive ./check old")
    red.server.deliver("pull_request", red.forge.pull_payload(pull["number"], "synchronize"))
    red.server.await_quiet()
    assert red.state(amended) is None, "only the server's own commit runs without a command"

    pull["state"] = "closed"
    project.git("branch", branch + "-2", "main")
    red.say("/bot unwaive ./check old")
    assert [one["head"]["ref"] for one in proposals(red)] == [branch, branch + "-3"]
    assert (tip(project, branch), tip(project, branch + "-2")) == (amended, tip(project, "main"))

    proposals(red)[-1]["state"] = "closed"
    red.forge.protected.add(branch + "-3")
    red.say("/bot unwaive ./check old")
    assert proposals(red)[-1]["head"]["ref"] == branch + "-4"


def test_a_missing_right_is_named_and_a_later_request_succeeds(project, red):
    hook = project.script(".git/hooks/pre-receive", "echo 'Permission to acme/engine.git denied'; exit 1")
    assert "write access to the repository's contents" in red.say(WAIVE_A)
    hook.unlink()
    red.forge.intercept = lambda request: (
        request.method == "POST" and request.path.endswith("/pulls") and (403, {"message": "Resource not accessible"}))
    assert "write access to pull requests" in red.say(WAIVE_A)
    red.forge.intercept = lambda request: None
    assert "[#101]" in red.say(WAIVE_A) and len(project.git("branch", "--list", "proctor/*").split()) == 1


def test_killing_the_server_before_and_after_the_forge_opens_it_gives_one_pull_request(project, red):
    calls = []
    killed = threading.Semaphore(0)

    def kill_on_opening(request):
        if request.method == "POST" and request.path.endswith("/pulls"):
            calls.append(red.forge.answer(request) if calls else None)
            red.server.stop(signal.SIGKILL)
            killed.release()
            return "hang up"

    red.forge.intercept = kill_on_opening
    red.post(WAIVE_A)
    for _ in range(2):
        wait_until(lambda: killed.acquire(blocking=False))
        red.server.start()
    red.server.await_quiet()
    [pull], [reply] = proposals(red), red.replies
    assert len(calls) == 2 and "[#101]" in reply
    assert red.state(tip(project, pull["head"]["ref"])) == "success"
    assert len([one for one in red.forge.comments.values() if one["pull"] == pull["number"]]) == 1


def test_a_confirmed_failure_waives_its_tests_together_and_a_command_finds_that_pull_request(project, red):
    fields = {"kind": "waive_failure", "reason": "fails", "owner": "@ann", "expires": "2099-01-01", "pull": 1}
    ask(project, red, "fixed", tests=["./check fine"], **fields)
    ask(project, red, "killed ten times", 10, tests=["./check a", "./check b"], **fields)
    [pull] = proposals(red)
    assert pull["title"] == "Waive 2 tests" and red.replies == []
    for name in (b"full:H100/./check a", b"full:CPU/./check b"):
        assert name + b" SKIP (fails) # owner=@ann expires=2099-01-01\r\n" in waive_file(project, pull)
    assert "already proposes" in red.say(WAIVE_A)

    red.on_main(lambda: project.write(WAIVES, BEFORE + b"./check fine SKIP (in conflict)\r\n"))
    assert "[#101]" in red.say(WAIVE_A) and proposals(red) == [pull]
    assert waive_file(project, pull).count(b"@ann") == 2 and b"in conflict" in waive_file(project, pull)

    ask(project, red, "killed each time", 30, tests=["./check a"], **fields)
    assert "may be missing or out of date" in red.replies[-1]


def test_waive_pr_proposes_a_waiver_for_what_breaks_the_branch_and_only_once(project, bot):
    bot.server.repository["on_failure"] = {"bisect": False, "waive_pr": True}
    bot.forge.branch_tip = lambda name: tip(project, name)
    project.script("check", CHECK)
    project.stage("CPU-One", "./check a", "./check b", env={"WHERE": "cpu"})
    bot.open()
    announce_main(project, bot)
    bot.on_main(lambda: project.write("bad-a-cpu", ""))
    announce_main(project, bot)
    wait_until(lambda: proposals(bot))
    bot.server.await_quiet()
    [pull] = proposals(bot)
    assert re.fullmatch(rb"full:CPU/./check a SKIP \(fails .*ValueError: a\) # owner=@writer expires=[-\d]{10}\n",
                        waive_file(project, pull))
    assert bot.state(tip(project, pull["head"]["ref"])) == "success"

    pull["state"] = "closed"
    bot.on_main(lambda: project.write("unrelated", ""))
    announce_main(project, bot)
    assert proposals(bot) == [pull]


def test_each_verification_replaces_the_one_removal_or_withdraws_it(project, bot):
    def verify(key, *names):
        passed = [{"line": f"./note {name} SKIP (bug)", "tallies": [f"CPU-One: {key} passed"]} for name in names]
        ask(project, bot, key, kind="remove_verified", passed=passed)

    bot.forge.branch_tip = lambda name: tip(project, name)
    project.stage("CPU-One", "./note a", "./note b", "./note c")
    project.write(WAIVES, "./note a SKIP (bug)\n./note b SKIP (bug)\n./note c SKIP (reworded)\n")
    bot.open()
    verify("5 of 5", "a", "b", "c")
    [pull] = proposals(bot)
    assert pull["title"] == "Remove 2 waivers whose tests pass" and "`./note b`: `CPU-One: 5 of 5" in pull["body"]
    assert waive_file(project, pull) == b"./note c SKIP (reworded)\n"
    verify("6 of 6", "b")
    head = tip(project, pull["head"]["ref"])
    assert waive_file(project, pull) == b"./note a SKIP (bug)\n./note c SKIP (reworded)\n"
    assert "./note a" not in pull["body"] and bot.state(head) == "success"
    verify("7 of 7", "b")
    assert "7 of 7" in pull["body"] and tip(project, pull["head"]["ref"]) == head
    verify("none")
    assert proposals(bot) == [pull] and pull["state"] == "closed"
    assert "The bot withdraws this" in list(bot.forge.comments.values())[-1]["body"]


def test_a_failed_case_is_waived_without_the_rest_of_its_entry(project, bot):
    bot.forge.branch_tip = lambda name: tip(project, name)
    project.use_pytest()
    project.write("tests/test_a.py", """
        import pytest

        @pytest.mark.parametrize("n", ["x y", "z"])
        def test_f(n):
            assert n == "z"
        """)
    project.stage("CPU-One", "test_a.py")
    bot.open()
    bot.say("/bot run")
    reply = bot.say("/bot waive `test_a.py::test_f[x y]` --reason flaky")
    assert "+full:CPU/test_a.py::test_f[x y] SKIP (flaky)" in reply
    [pull] = proposals(bot)
    assert "No failure is known on `main` itself" in pull["body"]
    assert bot.state(tip(project, pull["head"]["ref"])) == "success"
    assert "already proposes" in bot.say("/bot waive test_a.py --reason again")


def test_only_the_checks_run_for_anyones_added_waivers_but_not_after_any_other_change(project, bot):
    project.stage("CPU-Lint", run=["./note", "lint"], outputs=[])
    project.stage("CPU-Build", run=["./note", "build"])
    project.stage("CPU-One", "./note a", "./note b", "./note old", needs=["CPU-Lint", "CPU-Build"])
    project.write(WAIVES, "./note old SKIP (bug 1)\n")

    def runs_of(waivers, other_file=False, mode=0o644):
        def change():
            project.write(WAIVES, waivers).chmod(mode)
            if not other_file:
                (project.root / f"change-{bot.number}.txt").unlink()

        (project.scratch / "ran").unlink(missing_ok=True)
        assert "passed" in bot.open(change).say("/bot run") and bot.state() == "success"
        return set(project.noted("ran"))

    assert runs_of("./note a SKIP (bug 2)\n./note old SKIP (bug 1)\n") == {"lint"}
    assert "it only adds waivers" in bot.say("/bot plan")
    bot.say("/bot run --disable-cbts")
    assert "b" in project.noted("ran")
    assert runs_of("./note a SKIP (bug 2)\n./note old SKIP (bug 1)\n", other_file=True) == {"lint", "build", "b"}
    assert runs_of("./note a SKIP (bug 2)\n") == {"lint", "build", "b", "old"}
    assert runs_of("./note a SKIP (bug 2)\n./note old SKIP (bug 1)\n", mode=0o755) == {"lint", "build", "b"}


def test_a_file_that_was_the_waive_file_where_the_head_left_its_target_spares_no_test(project, bot):
    bot.server.repository["test"] = "head"
    project.stage("CPU-One", "./note a", "./note b")
    project.write(WAIVES, "")

    def waive():
        project.write(WAIVES, "./note a SKIP (bug)\n")
        (project.root / f"change-{bot.number}.txt").unlink()

    def move_waivers():
        project.write("other.txt", "")
        project.config(waives="other.txt")

    bot.open(waive)
    bot.on_main(move_waivers)
    bot.say("/bot run")
    assert project.noted("ran") == ["b"]


def test_waiving_a_ctest_fixture_requires_its_stage(project, bot):
    project.write("CMakeLists.txt", "set_tests_properties(prepare PROPERTIES FIXTURES_SETUP data)\n")
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-One", "prepare", "gemm")

    def plan_for(test):
        def change():
            project.write(WAIVES, f"{test} SKIP (bug)\n")
            (project.root / f"change-{bot.number}.txt").unlink()

        return bot.open(change).say("/bot plan")

    assert "it only adds waivers" in plan_for("gemm")
    assert "it only adds waivers" not in plan_for("prepare")


def test_a_commit_in_the_bots_name_is_not_the_bots(project, red):
    red.say(WAIVE_A)
    [pull] = proposals(red)
    branch = pull["head"]["ref"]
    project.git("checkout", branch)
    project.write(WAIVES, waive_file(project, pull) + b"./check fine SKIP (mine)\r\n")
    subprocess.run(["git", "commit", "--all", "--amend", "--no-edit"], cwd=project.root, check=True,
                   env={**os.environ, "GIT_COMMITTER_NAME": "Proctor", "GIT_COMMITTER_EMAIL": "proctor@localhost"})
    imitated = red.head
    project.git("checkout", "main")
    assert "has left it alone" in red.say(WAIVE_A)
    assert tip(project, branch) == imitated and red.state(imitated) is None


def test_the_bot_edits_no_file_of_git(project, bot):
    bot.forge.branch_tip = lambda name: tip(project, name)
    project.stage("CPU-One", "./note a")
    (project.root / "waives").mkdir(exist_ok=True)
    (project.root / WAIVES).symlink_to("../.git/HEAD")
    assert "belongs to git" in bot.open().say("/bot waive ./note a --reason x --on CPU")
    assert proposals(bot) == []


def test_added_waivers_cover_neither_a_later_push_nor_a_standing_failure_nor_a_link(project, bot):
    project.script("check", CHECK)
    project.stage("CPU-One", "./check a", "./check b", env={"WHERE": "cpu"})
    project.write(WAIVES, "")
    project.write("more.txt", "./check a SKIP (bug)\n")

    def waive():
        project.write(WAIVES, "./check a SKIP (bug)\n")
        (project.root / f"change-{bot.number}.txt").unlink()

    def link():
        waive()
        (project.root / WAIVES).unlink()
        (project.root / WAIVES).symlink_to("../more.txt")

    bot.open(link).say("/bot run")
    assert project.noted("ran") == ["b"]
    bot.open(waive).say("/bot run")
    assert bot.state() == "success" and project.noted("ran") == ["b"]
    for change in (lambda: project.write("bad-b-cpu", ""), (project.root / "bad-b-cpu").unlink):
        (project.scratch / "ran").unlink()
        change()
        bot.push()
        assert bot.state() != "success"
        bot.say("/bot run")
        assert project.noted("ran") == ["b"]
