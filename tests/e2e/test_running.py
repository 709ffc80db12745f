import os
import shlex
import signal
import xml.etree.ElementTree as xml

import pytest

from harness import is_running, wait_until

HANG = "echo about to hang; echo $$ >> $S/hanging; exec sleep 600"


def test_exit_codes_become_outcomes(project):
    project.script("skip", "echo 'SKIPPED: not today'; exit 77")
    project.stage("CPU-X", "true", "false", "./skip", "sh -c 'kill -SEGV $$'", "./absent XFAIL", "false x XFAIL")
    result = project.run(code=1)
    assert {name: (test["outcome"], test.get("reason")) for name, test in result.tests.items()} == {
        "true": ("passed", None),
        "false": ("failed", "exit 1"),
        "./skip": ("skipped", "not today"),
        "sh -c 'kill -SEGV $$'": ("failed", "signal SIGSEGV"),
        "./absent": ("failed", "cannot start './absent': No such file or directory"),
        "false x": ("xfailed", "exit 1"),
    }
    assert (result.json["run"], result.json["verdict"], result.json["full"]) == (1, "failed", True)
    assert project.proctor("show", "last", "--json").out == result.out


def test_a_test_gets_its_own_group_its_environment_and_no_shell(project):
    project.script("probe", """
        echo "$1|$GREETING|$PROCTOR_WEBHOOK_SECRET|${CUDA_VISIBLE_DEVICES-unset}|$PROCTOR_STAGE|$(pwd)"
        test "$(cut -d' ' -f5 /proc/$$/stat)" = $$ && ! read -r line && ! test -e /proc/$$/fd/3""")
    project.stage("CPU-X", "./probe '$(touch;x)'", env={"GREETING": "a b"})
    result = project.run(cwd=project.root / "stages", PROCTOR_WEBHOOK_SECRET="hush")
    assert result.log("./probe '$(touch;x)'") == f"$(touch;x)|a b|||CPU-X|{project.root}\n"


def test_an_entry_that_cannot_be_split_starts_nothing(project):
    project.stage("CPU-X", "touch started", "echo it's")
    assert project.run(code=2).err.startswith("test_lists/CPU-X.txt:2: error: 'echo it's' cannot run")
    assert not (project.root / "started").exists()


def test_shell_syntax_in_a_command_is_an_error(project):
    project.stage("CPU-X", "true && false", "sh -c 'true && true'")
    errors = [line for line in project.run(code=2).err.splitlines() if ": error: " in line]
    assert len(errors) == 1 and errors[0].startswith("test_lists/CPU-X.txt:1: error: no shell runs")
    project.write("stages/more.yml",
                  "stages:\n- name: CPU-Y\n  run: |\n    true\n    false\n- {name: CPU-Z, run: ! true}")
    errors = project.run(code=2).err
    assert "more.yml:3: error: 'run' is one command" in errors
    assert "more.yml:6: error: YAML drops a leading '!'" in errors


def test_tests_run_in_parallel(project):
    project.script("meet", 'touch $S/$1; until test -e $S/a -a -e $S/b -a -e $S/c; do sleep 0.01; done')
    project.stage("CPU-X", "./meet a", "./meet b", "./meet c", timeout_s=60)
    assert set(project.run("-j", 3).outcomes.values()) == {"passed"}


def test_a_retry_tells_flaky_from_failed_and_a_timeout_is_not_retried(project):
    project.config(retry={"times": 1})
    project.script("a", "echo try >> $S/a; cat $S/a; test $(wc -l < $S/a) = 2")
    project.script("b", "setsid sleep 601 & trap '' TERM; " + HANG)
    project.stage("CPU-X", "./a", "./b TIMEOUT (0.02)", "false")
    result = project.run(code=1)
    assert result.outcomes == {"./a": "flaky", "./b": "timeout", "false": "failed"}
    assert [len(test["attempts"]) for test in result.tests.values()] == [2, 1, 2]
    assert result.tests["./b"]["attempts"][0]["leaks"][0].startswith("sleep 601")
    assert (result.log("./a", 0), result.log("./a", 1)) == ("try\n", "try\ntry\n")
    assert not is_running(project.await_note("hanging"))


def test_a_silent_test_is_diagnosed_before_it_is_killed(project):
    project.config(hang={"silence_s": 1, "diagnostic": ["sh", "-c", "echo stack of $(cat /proc/{pid}/comm)"]})
    project.script("quiet", HANG)
    project.stage("CPU-X", "./quiet")
    result = project.run(code=1)
    assert (result.tests["./quiet"]["outcome"], result.tests["./quiet"]["reason"]) == (
        "timeout", "printed nothing for 1s")
    assert result.log("./quiet").endswith("stack of sleep\n")


def test_fail_fast_cancels_other_stages(project):
    project.script("hang", HANG)
    project.script("fail", "until test -s $S/hanging; do sleep 0.01; done; exit 1")
    project.stage("CPU-A", "./fail", "true")
    project.stage("CPU-B", "./hang")
    project.stage("CPU-C", run="true", needs=["CPU-B"])
    result = project.run("-j", 2, code=1)
    assert result.verdicts == {"CPU-A": "failed", "CPU-B": "incomplete", "CPU-C": "not_run"}
    assert result.tests["./hang"]["reason"] == "stopped early because CPU-A failed"
    assert not is_running(project.await_note("hanging"))


def test_without_fail_fast_everything_runs_whose_needs_passed(project):
    project.stage("CPU-Build", run=["false"])
    project.stage("CPU-A", "true a", needs=["CPU-Build"])
    project.stage("CPU-B", "true b")
    result = project.run("--disable-fail-fast", "-j", 1, code=1)
    assert result.outcomes == {"false": "failed", "true a": "not_run", "true b": "passed"}


def start_and_hang(project, *words):
    project.script("b", "setsid sleep 600 & echo $! > $S/detached; " + HANG)
    project.stage("CPU-X", "true a", "./b", "true c")
    process = project.start("run", "-j", 1, "--json", *words)
    return process, [project.await_note("hanging"), project.await_note("detached")]


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_cancels_the_run_and_leaves_a_complete_report(project, stop):
    process, pids = start_and_hang(project, "--junit", "out/report.xml")
    os.killpg(process.pid, stop)
    result = project.finish(process)
    assert (result.code, result.json["verdict"]) == (3, "cancelled")
    assert result.outcomes == {"true a": "passed", "./b": "cancelled", "true c": "not_run"}
    a, b, c = xml.parse(project.root / "out/report.xml").iter("testcase")
    assert [child.tag for child in a] == ["properties"]
    assert b.find("error").get("type") == "cancelled" and "about to hang" in b.findtext("system-out")
    assert c.find("error").get("type") == "not_run"
    assert not any(map(is_running, pids))


def test_sigkill_keeps_results_and_leaves_nothing_running(project):
    process, pids = start_and_hang(project)
    assert project.proctor("show", "last", "--json").json["verdict"] == "running"
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    wait_until(lambda: not any(map(is_running, pids)))
    shown = project.proctor("show", "1", "--json")
    assert shown.json["verdict"] == "incomplete"
    assert (shown.outcomes["true a"], shown.outcomes["true c"]) == ("passed", "not_run")
    assert project.proctor("runs", "--json").json["runs"][0]["verdict"] == "incomplete"


@pytest.mark.parametrize("leave", ["sleep 600 &", "setsid env -i sh -c 'trap \"\" TERM; exec sleep 600' &"])
def test_a_leaked_process_is_ended_and_named(project, leave):
    project.script("leaky", leave + " echo $! > $S/leak")
    project.script("neighbour", "until test -s $S/leak && ! kill -0 $(cat $S/leak); do sleep 0.02; done")
    project.stage("CPU-X", "./leaky", "./neighbour", timeout_s=60)
    result = project.run("-j", 2)
    pid = project.await_note("leak")
    assert result.tests["./leaky"]["attempts"][0]["leaks"] == [f"sleep 600 (pid {pid})"]
    assert "leaks" not in result.tests["./neighbour"]["attempts"][0]
    assert f"sleep 600 (pid {pid})" in result.err


def test_a_test_that_kills_its_agent_is_never_a_pass(project):
    project.script("killer", "echo $$ >> $S/pids; kill -9 $PPID; exec sleep 600")
    project.stage("CPU-X", "./killer", "true")
    assert project.run("-j", 1, code=3).outcomes == {"./killer": "not_run", "true": "passed"}
    assert len(project.noted("pids")) == 2 and not any(map(is_running, project.noted("pids")))


def test_a_huge_log_is_cut_to_the_limit(project):
    project.script("flood", "echo first; head -c 80000000 /dev/zero | tr '\\0' x; echo; echo last")
    project.stage("CPU-X", "./flood")
    log = project.run().log("./flood")
    assert len(log) <= 64 << 20 and log.startswith("first\n") and log.endswith("last\n")


def test_a_disabled_stage_is_named_and_counts_only_when_asked_for(project):
    project.stage("CPU-On", "true", disabled="no")
    project.stage("CPU-Off", "false", disabled="the rack is being moved")
    result = project.run()
    assert result.verdicts == {"CPU-On": "passed", "CPU-Off": "not_run"} and result.json["full"]
    assert "disabled: the rack is being moved" in result.err
    project.run("--stage-list", "CPU-*")
    project.run("--stage-list", "CPU-Off", code=3)
    project.run("--test", "true", "--test", "false", code=3)


def test_the_printed_command_repeats_the_failure(project):
    entry = "sh -c 'echo \"the $0 clue\"; exit 3' [x]"
    project.stage("H100-X", "true", entry, shards=2)
    summary = project.proctor("run", "--inventory", project.inventory(1), code=1).out
    assert "  | the [x] clue\n" in summary
    words = shlex.split(summary.partition("repeat:")[2].splitlines()[0])
    assert words[1:4] == ["run", "--stage-list", "H100-X"]
    assert project.proctor(*words[1:], "--json", code=1).outcomes == {entry: "failed"}


def test_repeat_counts_passes_and_groups_failures(project):
    project.script("a", """
        echo >> $S/n
        case $(wc -l < $S/n) in 1) ;; 2) echo error: too slow; exit 1;; *) echo error at 0x$$00; exit 1;; esac""")
    project.stage("CPU-X", "./a", "true")
    result = project.run("--repeat", 4, code=1)
    assert "1 of 4 passed" in result.err and "4 of 4 passed" in result.err
    assert [error["count"] for error in result.tests["./a"]["repeats"]["errors"]] == [2, 1]


def test_a_low_or_missing_metric_fails_its_floor_on_that_gpu_type(project):
    project.config(floors=[{"test": "echo *", "metric": "copy", "gpu": "H100", "min": 100}])
    fast, slow = "echo proctor-metric: copy 120 GB/s", "echo proctor-metric: copy 80 GB/s"
    project.stage("Any", fast, slow, "echo nothing", gpu="*")
    result = project.run("--inventory", project.inventory(1), code=1)
    assert result.outcomes == {fast: "passed", slow: "failed", "echo nothing": "failed"}
    assert result.tests[slow]["reason"] == "copy is 80 GB/s, below the floor of 100 (proctor.yml:1)"
    project.run("--inventory", project.inventory(1, "NVIDIA A10"))
    assert project.proctor("history", fast).out.count("copy 120 GB/s") == 3
    project.config(floors=[{"test": "*", "metric": "copy", "gpu": "H1000", "min": 1}])
    assert "did you mean 'H100'" in project.run(code=2).err
