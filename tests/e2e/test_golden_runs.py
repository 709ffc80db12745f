"""What a run prints and reports, held to the files in tests/golden/runs.

Every run has one slot, so that its order is the list's. No time limit here can be reached by a slow machine,
except by a test that never ends.
"""

import re
import signal
import sqlite3
from contextlib import closing

import pytest

from golden import Transcript, make_repeatable
from harness import H100, wait_until

WAIVES = "waives/waives.txt"
# It fails on its first try and then passes.
ONCE = '[ -e "$S/$1" ] && exit; touch "$S/$1"; sleep 0.01; echo "NCCL error: remote process exited"; exit 1'
# These failures have no traceback, whose form would depend on the version of pytest.
CASES = """\
    import os
    import pytest

    def fail(text):
        pytest.fail(text, pytrace=False)

    def test_passes(): pass
    def test_fails(): fail("3 is not 4")
    def test_skips(): pytest.skip("needs two GPUs")
    def test_waived(): fail("it must not run")
    def test_xfails(): fail("known")
    def test_xpasses(): pass
    def test_unstable(): fail("now and then")

    @pytest.mark.xfail(reason="its own mark")
    def test_marked(): fail("marked")

    @pytest.mark.parametrize("size", [1, 2])
    def test_sizes(size): pass

    def test_flakes():
        if not os.path.exists(os.environ["S"] + "/case"):
            open(os.environ["S"] + "/case", "w").close()
            fail("the first try")
"""


@pytest.fixture
def say(project):
    return Transcript(make_repeatable(project))


def report(say, run="last"):
    say(f"show {run} --json --junit ../junit.xml --summary ../summary.md")
    say.file("../junit.xml")
    say.file("../summary.md")
    (say.project.root.parent / "summary.md").unlink()


def test_a_run_with_every_outcome(project, say):
    project.gpus(H100)
    project.config(floors=[{"test": "./copy*", "metric": "copy", "gpu": "H100", "min": 100}])
    project.script("once", ONCE)
    project.script("copy", 'echo "proctor-metric: copy $1 GB/s"')
    project.script("skips", "echo 'SKIPPED: needs NVLink'; exit 77")
    project.script("fails", "echo 'RuntimeError: CUDA error: an illegal memory access <&>'; seq 40; exit 1")
    project.stage("CPU-Build", run=["true"])
    project.stage("H100-Good", "./copy 150.5", "./once a", "./skips", "false waived", "false xfail", "true xpass",
                  "false unstable", needs=["CPU-Build"], retry={"times": 1})
    project.stage("H100-Bad", "./fails a", "./fails b", "./copy 50", "./absent", "sh -c 'kill -TERM $$'")
    project.stage("CPU-Hang", "sleep 600", timeout_s=1)
    project.stage("CPU-After", "true", needs=["H100-Bad"])
    project.stage("B200-Elsewhere", "true")
    project.stage("CPU-Off", "true", disabled="being rewritten")
    project.write(WAIVES, "false waived SKIP (bug 1)\nfalse xfail XFAIL (bug 2)\ntrue xpass XFAIL (bug 3)\n"
                          "full:H100/false unstable UNSTABLE (bug 4)\n")
    project.commit()
    say("run -j 1 --disable-fail-fast")
    say("show -v")
    say.on_terminal("show")
    report(say)
    say.both("history copy")
    say.both("waive add --from-run last --reason 'bug 5' --dry-run")
    say.assert_matches("runs/every-outcome")


def test_pytest_cases_with_waivers_and_retries(project, say):
    project.config(runners=[{"match": "*", "kind": "pytest", "dir": "tests"}], retry={"times": 1})
    project.write("tests/test_cases.py", CASES)
    project.write("tests/test_other.py", "def test_a(): pass\ndef test_b(): assert False\n")
    project.stage("CPU-Py", "test_cases.py", "test_other.py::test_a", "test_other.py")
    project.write(WAIVES, """\
        test_cases.py::test_waived SKIP (bug 1)
        test_cases.py::test_xfails XFAIL (bug 2)
        test_cases.py::test_xpasses XFAIL (bug 3)
        test_cases.py::test_unstable UNSTABLE (bug 4)
        test_cases.py::test_sizes[2] SKIP (bug 5)
        test_other.py::test_b SKIP (bug 6)
    """)
    project.commit()
    say("run -j 1")
    report(say)
    say("waive add --from-run last --reason 'bug 7' --dry-run")
    say.assert_matches("runs/pytest-cases")


def test_pytest_entries_whose_cases_do_not_fail_the_run(project, say):
    project.config(runners=[{"match": "*", "kind": "pytest", "dir": "tests"}], retry={"times": 1})
    bodies = {"skip": "test_waived", "xfail": "test_xfails", "xpass": "test_xpasses", "unstable": "test_unstable",
              "flaky": "test_flakes"}
    project.write("tests/cases.py", CASES)
    for name, case in bodies.items():
        project.write(f"tests/test_{name}.py", f"from cases import test_passes, {case}\n")
    project.write("tests/test_all_waived.py", "from cases import test_waived\n")
    project.stage("CPU-Py", *(f"test_{name}.py" for name in [*bodies, "all_waived"]))
    project.write(WAIVES, """\
        test_skip.py::test_waived SKIP (bug 1)
        test_xfail.py::test_xfails XFAIL (bug 2)
        test_xpass.py::test_xpasses XFAIL (bug 3)
        test_unstable.py::test_unstable UNSTABLE (bug 4)
        test_all_waived.py::test_waived SKIP (bug 5)
    """)
    say("run -j 1")
    report(say)
    say.both("flaky")
    say.assert_matches("runs/pytest-passing")


def test_reuse_repeats_and_the_stored_runs(project, say):
    project.gpus(H100)
    project.script("once", ONCE)
    project.stage("H100-One", "echo steady", "./once gpu")
    project.stage("CPU-Two", "./once cpu", retry={"times": 1})
    project.commit()
    say("run -j 1 --disable-fail-fast")
    say("run -j 1 --reuse-test")
    report(say)
    (project.scratch / "gpu").unlink()
    say("run -j 1 --test '*gpu' --repeat 3")
    report(say)
    project.write("uncommitted", "")
    say(f"run -j 1 --test '*steady' --detailed-log --inventory {project.inventory(2)}")
    say.both("runs")
    say("runs -n 1")
    say.both("history steady")
    say("history once -n 2")
    say("history stedy")
    say.both("flaky")
    say("durations update")
    durations = (project.root / "test_lists/durations.json").read_text()
    say.add("file test_lists/durations.json", re.sub(r": [\d.]+", ": <seconds>", durations))
    say("prune --keep 3 --keep-logs 1")
    say("show 1")
    say("show 3")
    say.assert_matches("runs/stored-runs")


def test_the_labels_of_failures(project, say):
    project.script("old", "echo 'RuntimeError: broken long ago'; exit 1")
    project.script("fresh", "true")
    project.script("once", ONCE)
    project.stage("CPU-One", "./old", "./fresh", "./once a", "false")
    project.commit()
    for _ in range(2):
        project.run("-j", 1, code=1)
    project.git("checkout", "-b", "change")
    project.script("fresh", "echo 'AssertionError: 1 != 2'; exit 1")
    project.commit()
    (project.scratch / "a").unlink()
    say("run -j 1")
    report(say)
    say("run -j 1 --base main --test ./fresh")
    say.assert_matches("runs/labels")


def last_stored_event(project):
    with closing(sqlite3.connect(project.root / ".proctor/store.db")) as store:
        body = store.execute("SELECT body FROM events ORDER BY place DESC").fetchone()[0]
    return body if isinstance(body, str) else ""  # the events of a run that has ended are compressed


def test_runs_that_end_early(project, say):
    project.script("hold", 'echo started >> "$S/started"; exec sleep 600')
    project.script("format", "echo 'src/a.cpp:3: error: code should be formatted'; exit 1")
    project.stage("CPU-Format", run=["./format"])
    project.stage("CPU-One", "true", "./hold", "echo never")
    project.stage("H100-Two", "true")
    say("run -j 1")
    report(say)
    say("run -j 1 --stage-list H100-Two")
    for how in (signal.SIGINT, signal.SIGKILL):
        process = project.start("run", "-j", 1, "--stage-list", "CPU-One")
        project.await_note("started")
        (project.scratch / "started").unlink()
        wait_until(lambda: project.proctor("show", "--json").outcomes["true"] == "passed")
        wait_until(lambda: "hold" in last_stored_event(project))
        process.send_signal(how)
        result = project.finish(process)
        if how == signal.SIGINT:
            say.result("run -j 1 --stage-list CPU-One, ended by SIGINT", result)
            report(say)
    say("runs")
    say("run --resume 4")
    say.assert_matches("runs/ended-early")


def test_verifying_waivers(project, say):
    project.stage("CPU-One", "true", "false")
    project.stage("B200-Two", "echo elsewhere")
    project.write(WAIVES, "true SKIP (bug 1)\nfalse SKIP (bug 2)\necho elsewhere SKIP (bug 3)\n")
    say("waive verify -j 1 --repeat 2")
    say("waive verify -j 1 --repeat 1 --json")
    say("waive verify true -j 1 --repeat 1 --remove")
    say.file(WAIVES)
    say.assert_matches("runs/waive-verify")


def test_the_webhook(project, say, receiver):
    project.config(project="engine", webhook={"timeout_s": 90})
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-One", "true", "sh -c 'echo error: no; exit 1'", needs=["CPU-Build"])
    project.commit()
    say(f"run -j 1 --json --webhook {receiver.url}", PROCTOR_WEBHOOK_SECRET="hush")
    say.deliveries(receiver.requests)
    receiver.answer = lambda request: (403, {})
    say(f"show --webhook {receiver.url}")
    say.deliveries(receiver.requests[-1:])
    say.assert_matches("runs/webhook")
