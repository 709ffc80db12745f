"""Files travel to and from a host that shares no folder with the controller. Its ssh and Slurm are stand-ins."""

import os
import platform
import signal
import sys
from pathlib import Path

import pytest

from harness import BUILD, wait_until
from login_host import LoginHost

AWAIT_GO = 'until test -e "$S/go"; do sleep 0.02; done'
FOREIGN = "x86_64" if platform.machine() == "aarch64" else "aarch64"


@pytest.fixture
def host(project):
    made = LoginHost(project)
    yield made
    made.stop()


def test_the_workspace_travels_in_and_logs_and_artifacts_travel_out(project, host):
    project.write(".gitignore", "ignored\n")
    project.write("ignored/large", os.urandom(700_000))
    project.write(os.fsdecode(b"odd \xff\nname"), "odd")
    (project.root / "empty").mkdir()
    (project.root / "relative").symlink_to("ignored/large")
    (project.root / "absolute").symlink_to(project.root / "ignored")
    project.script("look", """
        set -e
        test -d empty; test -L relative; test "$(cat odd*name)" = odd; test "$(readlink absolute)" = ignored
        test ! -e .git; test ! -e .proctor; test ! -e .proctor-jobs
        mkdir "$PROCTOR_OUTPUT/deep"; cp relative "$PROCTOR_OUTPUT/deep/copy"; touch litter; pwd""")
    project.script("fail", 'echo "error: $PWD/fail is broken"; exit 1')
    project.stage("CPU-A", "./look", "./fail", "true")
    project.commit()
    result = host.run("--disable-fail-fast", code=1)
    assert result.outcomes == {"./look": "passed", "./fail": "failed", "true": "passed"}
    [workspace] = host.entries("workspaces")
    assert str(workspace) in result.log("./look")
    assert Path(result.tests["true"]["attempts"][0]["log"]).is_file()
    [artifact] = result.tests["./look"]["attempts"][0]["artifacts"]
    assert Path(artifact).read_bytes() == (project.root / "ignored/large").read_bytes()
    assert f"error: {project.root}/fail is broken" in project.proctor("show").out
    assert not (project.root / "litter").exists()
    assert host.entries("runs") == []


def test_a_later_run_gets_only_what_has_changed_and_nothing_that_tests_have_left(project, host):
    project.write("same", "the content of same")
    edited = project.write("edited", "first")
    project.write("spoiled", "whole")
    project.write("deleted/file", "x")
    project.stage("CPU-A", "sh -c 'echo >spoiled; mkdir -p litter/deep; chmod 500 litter'")
    host.run()
    assert b"the content of same" in host.sent
    times = edited.stat()
    edited.write_text("again")
    os.utime(edited, ns=(times.st_atime_ns, times.st_mtime_ns))
    (project.root / "deleted/file").unlink()
    project.stage("CPU-A", "grep again edited", "grep whole spoiled", "test ! -e litter", "test ! -e deleted/file",
                  "grep content same")
    host.run()
    assert b"the content of same" not in host.sent
    assert sum("chmod 755" in command for command in project.noted("commands")) == 1


@pytest.mark.parametrize("declared", [{"outputs": ["build"]}, {}])
def test_a_steps_outputs_come_back_and_are_not_sent_again(project, host, declared):
    project.write("build/stale", "x")
    project.script("make", """
        rm build/stale; echo "built $((6 * 7))" >build/tool; chmod 750 build/tool
        ln -s "$PWD/build/tool" build/link; touch beside""")
    project.stage("Build", run="./make", gpu="CPU", **declared)
    project.stage("CPU-A", "grep 42 build/link", needs=["Build"])
    host.run()
    build = project.root / "build"
    assert sorted(os.listdir(build)) == ["link", "tool"]
    assert (build / "link").read_text() == "built 42\n"
    assert (build / "tool").stat().st_mode & 0o777 == 0o750
    assert (project.root / "beside").exists() == (not declared)
    assert b"built 42" not in host.sent


def test_a_step_fails_if_a_link_among_its_outputs_leaves_the_workspace(project, host):
    project.stage("Build", run="ln -s ../../elsewhere out", gpu="CPU", outputs=["out"])
    [step] = host.run(code=1).tests.values()
    assert step["reason"] == ("its outputs cannot be brought back: the link 'out' leads out of the workspace, "
                              "to '../../elsewhere'; make a copy instead")
    assert not (project.root / "out").is_symlink()


def test_a_project_below_the_top_of_its_checkout_takes_the_checkout_along(project, host):
    project.write("shared", "x")
    project.commit()
    top, project.root = project.root, project.root / "part"
    host.config()
    project.stage("Build", run="cp ../shared out", gpu="CPU", outputs=["out"])
    project.git("add", ".")
    host.run()
    assert (top / "part/out").read_text() == "x"


def test_a_log_grows_while_its_test_runs_and_a_broken_connection_loses_nothing(project, host):
    project.script("slow", f'echo ran >>"$S/runs"; echo before; {AWAIT_GO}; echo after; echo ended >>"$S/ended"')
    project.stage("CPU-A", "./slow", "true")
    running = project.start(*host.words())
    wait_until(lambda: any("before" in log.read_text() for log in (project.root / ".proctor").rglob("*slow*.log")))
    down = project.write(project.scratch / "down", "")
    host.break_connection()
    project.write(project.scratch / "go", "")
    project.await_note("ended")
    down.unlink()
    result = project.finish(running)
    assert result.outcomes == {"./slow": "passed", "true": "passed"}
    assert [result.log("./slow").count(word) for word in ("before", "after")] == [1, 1]
    assert project.noted("runs") == ["ran"]


def test_no_test_runs_twice_however_often_the_connection_breaks(project, host):
    project.script("count", 'echo $1 >>"$S/runs"; echo $1 >"$PROCTOR_OUTPUT/number"')
    project.stage("CPU-A", *(f"./count {number}" for number in range(40)))
    running = project.start(*host.words())
    for count in (5, 15, 25):
        wait_until(lambda: len(project.noted("runs")) >= count, pause_s=0.001)
        if len(project.noted("runs")) < 35:
            host.break_connection()
    result = project.finish(running)
    assert result.code == 0, result
    assert sorted(map(int, project.noted("runs"))) == list(range(40))
    for name, test in result.tests.items():
        [attempt] = test["attempts"]
        assert Path(attempt["artifacts"][0]).read_text().strip() == name.split()[1]


def test_a_resumed_run_fetches_what_was_finished_without_a_controller(project, host):
    project.script("make", f'echo ran >>"$S/runs"; {AWAIT_GO}; echo made >out; echo ended >>"$S/ended"')
    project.stage("Build", run="./make", gpu="CPU", outputs=["out"])
    project.stage("CPU-A", "grep made out", needs=["Build"])
    running = project.start(*host.words())
    project.await_note("runs")
    running.kill()
    running.wait()
    project.write(project.scratch / "go", "")
    project.await_note("ended")
    assert project.run("--resume", "1").verdicts == {"Build": "passed", "CPU-A": "passed"}
    assert (project.root / "out").read_text() == "made\n"
    assert project.noted("runs") == ["ran"]


def test_an_interrupt_ends_the_tests_on_the_host(project, host):
    project.script("slow", f'echo ran >>"$S/runs"; {AWAIT_GO}')
    project.stage("CPU-A", "./slow")
    running = project.start(*host.words())
    project.await_note("runs")
    os.killpg(running.pid, signal.SIGINT)
    assert project.finish(running).outcomes == {"./slow": "cancelled"}
    assert host.running_jobs() == []


def test_runs_at_the_same_time_get_a_workspace_each(project, host):
    project.script("slow", f'pwd >>"$S/runs"; {AWAIT_GO}')
    project.stage("CPU-A", "./slow")
    both = [project.start(*host.words()) for _ in range(2)]
    wait_until(lambda: len(project.noted("runs")) == 2)
    project.write(project.scratch / "go", "")
    assert [project.finish(running).code for running in both] == [0, 0]
    assert sorted(map(Path, project.noted("runs"))) == host.entries("workspaces")


def test_a_step_whose_outputs_are_still_on_their_way_has_not_passed(project, host):
    project.stage("Build", run="truncate -s 4G out", gpu="CPU", outputs=["out"])
    running = project.start(*host.words())
    wait_until(lambda: list(project.root.glob(".proctor-draft-*")), pause_s=0.001)
    running.send_signal(signal.SIGINT)
    [step] = project.finish(running).tests.values()
    assert step["outcome"] == "cancelled"
    assert not [*project.root.glob(".proctor-draft-*"), *project.root.glob("out")]


def ran(host):
    return [test for test, outcome in host.run("--reuse-test").outcomes.items() if outcome != "reused"]


def test_an_observed_pass_is_reused_until_what_it_read_changes(project, host):
    host.config(inputs={"observe": True})
    project.write("a", "1")
    project.write("b", "1")
    project.stage("CPU-A", "cat a", "cat b")
    project.commit()
    assert ran(host) == ["cat a", "cat b"]
    project.write("b", "2")
    assert ran(host) == ["cat b"]


@pytest.mark.parametrize("observe", [False, True])
def test_a_pass_that_has_seen_an_altered_copy_is_not_reused(project, host, observe):
    host.config(inputs={"observe": observe})
    project.write("data", "original")
    project.script("alter", 'test -e "$S/altered" || echo other | tee "$S/altered" >data')
    project.stage("CPU-A", "./alter", "cat data", parallel=False)
    project.commit()
    assert host.run("--reuse-test").log("cat data").count("other") == 1
    assert (project.root / "data").read_text() == "original"
    assert "cat data" in ran(host)
    assert ran(host) == []


@pytest.mark.parametrize("path, is_reused", [
    ("new/deep/input", False), ("ignored/file", True), ("cache/file", True), ("__pycache__/file", True)])
def test_a_pass_that_has_seen_an_added_input_is_not_reused(project, host, path, is_reused):
    project.write(".gitignore", "ignored/\n")
    project.script("add", f'mkdir -p cache $(dirname {path}); echo "*" >cache/.gitignore; touch {path}')
    project.stage("CPU-A", "./add", f"test -e {path}", parallel=False)
    project.commit()
    doubt = host.run("--reuse-test").tests[f"test -e {path}"].get("doubt")
    assert is_reused or doubt == f"{path} appeared during the run"
    assert len(ran(host)) == (0 if is_reused else 2)


def test_a_step_without_outputs_neither_replaces_nor_deletes_what_was_edited_meanwhile(project, host):
    names = ["replaced", "deleted", "added"]
    for name in ["replaced", "deleted", "untouched"]:
        project.write(name, "old")
    project.script("make", f'rm deleted; echo made | tee replaced added untouched >>"$S/runs"; {AWAIT_GO}')
    project.stage("Build", run="./make", gpu="CPU")
    running = project.start(*host.words())
    project.await_note("runs")
    for name in names:
        project.write(name, "my work")
    project.write(project.scratch / "go", "")
    assert project.finish(running).code == 0
    assert [(project.root / name).read_text() for name in [*names, "untouched"]] == ["my work"] * 3 + ["made\n"]


@pytest.mark.parametrize("closing", ["CPU-A", "H100-B"])
def test_coverage_adds_up_over_hosts_with_different_paths(project, host, closing):
    python = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
    command = [python, "-m", "pytest", "-p", "pytest_cov.plugin", "--cov=ops", "--cov-fail-under=90"]
    host.config(runners=[{"match": "*", "kind": "pytest", "command": [*command, "--cov-report=xml"]}],
                clusters=[{"name": "lab", "kind": "local", "gpu_types": ["CPU"]},
                          {"name": "hpc", "kind": "slurm", "gpu_types": ["H100"]}])
    project.write("ops.py", "".join(f"def {name}():\n" + "    x = 1\n" * 8 + "    return x\n" for name in "ab"))
    [first] = {"CPU-A", "H100-B"} - {closing}
    for name, stage, needs in [("a", first, []), ("b", closing, [first])]:
        project.write(f"test_{name}.py", f"import ops\ndef test_{name}(): assert ops.{name}()\n")
        project.stage(stage, f"test_{name}.py", needs=needs)
    notices = project.run("--executor", "fleet", "--stage-list", "*").json["notices"]
    assert any("total coverage is 100.00%" in notice for notice in notices)
    assert 'line-rate="1"' in (project.root / "coverage.xml").read_text()


def test_a_host_of_another_architecture_needs_an_agent_of_this_version(project, host):
    project.script(project.scratch / "bin/uname", f"echo {FOREIGN}")
    project.stage("CPU-A", "true")
    assert (f"the host's architecture is {FOREIGN}, and there is no agent for it; build proctor-agent for {FOREIGN}, "
            f"and name it in 'agents: {{{FOREIGN}: PATH}}'") in host.run(code=3).out
    project.script("old-agent", "echo proctor-agent 0.1")
    host.config(agents={FOREIGN: "old-agent"})
    assert "it is 'proctor-agent 0.1', not 'proctor-agent " in host.run(code=3).out
    assert host.entries("agents") == []


def test_a_node_starts_the_agent_of_its_own_architecture(project, host):
    project.script(project.scratch / "node/uname", f"echo {FOREIGN}")
    project.script("foreign-agent", f'echo "$0" >>"$S/agents"; exec {BUILD}/proctor-agent "$@"')
    sbatch = project.scratch / "bin/sbatch"
    sbatch.write_text(sbatch.read_text().replace("setsid", 'PATH="$S/node:$PATH" setsid'))
    host.config(agents={FOREIGN: "foreign-agent"})
    project.stage("CPU-A", "true")
    host.run()
    assert project.noted("agents")[0].endswith(f"/agents/{FOREIGN}")
