import json
import signal
import sys
import time

import pytest

from harness import is_running, wait_until

HANG = "echo about to hang; echo $$ >> $S/hanging; exec sleep 600"


def places(result):
    return {name: test["attempts"][-1]["place"] for name, test in result.tests.items() if test["attempts"]}


def test_each_stage_asks_for_what_it_needs_and_no_more(project):
    project.slurm(constraint="left|right", account="team")
    project.script(project.scratch / "bin/nvidia-smi", "echo $SLURM_JOB_PARTITION >> $S/asked; exit 9")
    project.script("show", "test -e built && echo $CUDA_VISIBLE_DEVICES $PROCTOR_GPUS $GREETING")
    project.write("test_lists/durations.json", '{"./show": 300}')
    project.stage("CPU-Build", run=["touch", "built"], slurm={"partition": "build", "time": "0:07:00"})
    project.stage("DGX_H100-2_GPUs-X", "./show", "true SKIP", shards=3, needs=["CPU-Build"], timeout_s=900,
                  env={"GREETING": "$(hello)"})
    result = project.run("--add-multi-gpu-test")
    assert result.outcomes == {"touch built": "passed", "./show": "passed", "true": "waived"}
    assert result.log("./show") == "0,1 2 $(hello)\n"
    build, test = project.jobs()
    assert (build["Partition"], build["TimeLimit"], "TresPerNode" in build) == ("build", "00:07:00", False)
    assert test["TresPerNode"].endswith("gpu:h100:2") and test["SubmitTime"] >= build["StartTime"]
    assert (test["Account"], test["Features"], test["TimeLimit"]) == ("team", "left|right", "00:17:00")
    assert set(project.noted("asked")) == {test["Partition"]}
    assert [path.name for path in (project.root / ".proctor-jobs").iterdir()] == [".gitignore"]
    assert project.proctor("show", "last", "--json").out == result.out


def test_outcomes_retries_and_reuse_are_those_of_a_local_run(project):
    project.slurm({"retry": {"times": 1}})
    project.script("flaky", "test -e $S/tried || { touch $S/tried; exit 1; }")
    project.script("hang", HANG)
    project.stage("H100-X", "true", "./flaky", "sh -c 'echo clue; false'", "./hang TIMEOUT (0.01)")
    project.stage("H100-Y", "true y")
    project.commit()
    result = project.run("--disable-fail-fast", "--detailed-log", code=1)
    assert list(result.outcomes.values()) == ["passed", "flaky", "failed", "timeout", "passed"]
    assert "] clue" in result.err and "--executor slurm" in result.err
    before = len(project.jobs())
    assert project.run("--reuse-test", "--stage-list", "H100-Y").outcomes == {"true y": "reused"}
    assert len(project.jobs()) == before


def test_shards_take_work_from_each_other(project):
    project.script("slow", "until test $(cat $S/quick | wc -l) = 5; do sleep 0.05; done")
    project.script("quick", "echo >> $S/quick")
    quick = [f"./quick {n}" for n in range(5)]
    project.write("test_lists/durations.json", json.dumps({"./slow": 2, **dict.fromkeys(quick, 1)}))
    project.stage("H100-X", "./slow", *quick, shards=2, timeout_s=60)
    planned = project.proctor("plan", "--json").json["stages"]
    result = project.run()
    assert [[test["id"] for test in stage["tests"]] for stage in result.json["stages"]] == [
        [test["id"] for test in stage["tests"]] for stage in planned]
    assert len(planned[0]["tests"]) > 1
    assert places(result)["./slow"] not in [places(result)[name] for name in quick]


def test_a_shard_that_never_leaves_the_queue_does_not_delay_the_run(project):
    blocker = project.cluster.run("sbatch", "--parsable", "--gres=gpu:4", "--wrap", "sleep 600")
    project.stage("H100-4_GPUs-X", "sleep 1", "sleep 1.1", shards=2)
    result = project.run("--add-multi-gpu-test")
    project.cluster.run("scancel", blocker)
    project.cluster.await_idle()
    assert len(set(places(result).values())) == 1
    assert "is pending (Resources)" in result.err
    assert [job["JobState"] for job in project.jobs()] == ["COMPLETED", "CANCELLED"]


def test_pytest_workers_run_behind_a_wrapper_that_closes_descriptors(project):
    container = "import os, subprocess, sys; sys.exit(subprocess.call(sys.argv[1:], env={**os.environ, 'IN': 'box'}))"
    runner = {"match": "*", "kind": "pytest", "command": [sys.executable, "-m", "pytest"]}
    project.slurm({"runners": [runner]}, wrapper=[sys.executable, "-c", container])
    project.write("t.py", "import os\n" + "".join(
        f"def test_{n}(): print(os.getpid(), os.environ['IN']); assert {n} != 1\n" for n in range(3)))
    project.stage("H100-X", *[f"t.py::test_{n}" for n in range(3)])
    result = project.run(code=1)
    assert list(result.outcomes.values()) == ["passed", "failed", "passed"]
    assert result.log("t.py::test_0").split()[:2] == result.log("t.py::test_2").split()[:2]
    assert result.log("t.py::test_0").split()[1] == "box"


def test_an_any_gpu_stage_learns_its_device_for_waivers(project):
    project.gpus(*["NVIDIA H100"] * 4)
    project.write("waives/waives.txt", "full:sm90/false SKIP\nfull:sm100/true SKIP")
    project.stage("Any", "false", "true", gpu="*")
    assert project.run().outcomes == {"false": "waived", "true": "passed"}
    project.write("waives/waives.txt", "full:H100/false SKIP\nfull:H200/true SKIP")
    assert project.run().outcomes == {"false": "waived", "true": "passed"}


@pytest.mark.parametrize("cause", ["signal", "fail-fast"])
def test_stopping_cancels_every_job(project, cause):
    project.script("hang", HANG)
    project.script("fail", "until test -e $S/go; do sleep 0.05; done; false")
    project.stage("CPU-A", "./fail")
    project.stage("H100-4_GPUs-B", *[f"./hang {n}" for n in range(4)], shards=4)
    process = project.launch("--add-multi-gpu-test")
    wait_until(lambda: len(project.noted("hanging")) == 2)
    process.send_signal(signal.SIGINT) if cause == "signal" else (project.scratch / "go").touch()
    result = project.finish(process)
    assert result.code == (3 if cause == "signal" else 1), result
    assert sorted(result.outcomes.values())[-2:] == ["not_run"] * 2
    assert "about to hang" in result.log("./hang 0") and not any(map(is_running, project.noted("hanging")))


def test_the_parts_of_a_split_suite_each_run_once_across_a_resume(project):
    runner = {"match": "*", "kind": "pytest", "split": "file", "command": [sys.executable, "-m", "pytest"]}
    project.slurm({"runners": [runner]})
    for name in "abc":
        project.write(f"test_{name}.py", f"""
import os, time
def test_it():
    print("{name}", file=open(os.environ["S"] + "/ran", "a"), flush=True)
    while "{name}" == "b" and not os.path.exists(os.environ["S"] + "/go"):
        time.sleep(0.05)
    assert "{name}" != "c"
""")
    project.stage("H100-X", "*")
    kill_during(project, project.launch(), 2)
    (project.scratch / "go").touch()
    result = project.run("--resume", 1, code=1)
    assert {case["id"]: case["outcome"] for case in result.tests["*"]["cases"]} == {
        "test_a.py::test_it": "passed", "test_b.py::test_it": "passed", "test_c.py::test_it": "failed"}
    assert project.noted("ran") == list("abc")


def test_a_run_is_resumed_after_its_controller_dies(project):
    project.script("t", "echo $1 >> $S/ran; until test -e $S/go.$1; do sleep 0.05; done; test $1 != b")
    project.stage("H100-A", "./t a", "./t b", "./t c")
    project.stage("H100-D", "./t d")
    project.stage("CPU-E", "./t e", needs=["H100-D"])
    for name in "ace":
        (project.scratch / f"go.{name}").touch()
    process = project.launch("--disable-fail-fast")
    wait_until(lambda: {"b", "d"} <= set(project.noted("ran")))
    assert "still has its controller" in project.run("--resume", 1, code=2).err
    process.kill()
    process.wait()
    assert "--resume 1" in project.proctor("show", 1).out
    (project.scratch / "go.b").touch()
    wait_until(lambda: any('"failed"' in path.read_text() for path in project.root.glob(".proctor-jobs/*/*/journal")))
    resumed = project.start("run", "--resume", 1, "--json")
    wait_until(lambda: "c" in project.noted("ran"))
    (project.scratch / "go.d").touch()
    result = project.finish(resumed)
    assert (result.code, result.json["run"]) == (1, 1), result
    assert [test["outcome"] for test in result.tests.values()] == ["passed", "failed", "passed", "passed", "passed"]
    assert sorted(project.noted("ran")) == list("abcde")
    assert project.proctor("show", 1, "--json").out == result.out
    assert "has ended" in project.run("--resume", 1, code=2).err


def test_a_job_without_a_controller_gives_its_gpus_back_and_keeps_its_result(project):
    project.slurm(patience_s=1)
    project.script("t", "echo $1 >> $S/ran; until test -e $S/go; do sleep 0.05; done; test $1 != a")
    project.stage("H100-A", "./t a", "./t b")
    process = project.launch()
    project.await_note("ran")
    process.kill()
    (project.scratch / "go").touch()
    wait_until(lambda: not project.cluster.queue())
    project.stage("H100-A", "./t b", "./t a")
    assert "no longer give the plan" in project.run("--resume", "last", code=2).err
    project.stage("H100-A", "./t a", "./t b")
    assert project.run("--resume", "last", code=1).outcomes == {"./t a": "failed", "./t b": "passed"}
    assert project.noted("ran") == ["a", "b"]


def test_high_priority_overrides_the_usual_options(project):
    project.slurm(nice=100, high_priority={"nice": 0})
    project.stage("H100-X", "true")
    project.run()
    project.run("--high-priority")
    assert [job["Nice"] for job in project.jobs()] == ["100", "0"]


def test_names_and_options_are_not_interpreted_by_a_shell(project):
    project.slurm(account="a b; touch $S/pwned", journals="odd $(touch $S/pwned) 'name'")
    project.stage("H100-X[a+b]", "true")
    project.run()
    assert project.jobs()[0]["JobName"] == "H100-X[a+b]" and not (project.scratch / "pwned").exists()


def test_debug_gives_a_shell_in_the_allocation(project):
    project.stage("H100-2_GPUs-X", "false", env={"GREETING": "hello"})
    process = project.start("run", "--executor", "slurm", "--debug", "--stage-list", "H100*", SHELL="/bin/sh")
    result = project.finish(process, "echo $GREETING $CUDA_VISIBLE_DEVICES $SLURM_JOB_NAME; exit\n")
    assert (result.code, result.out) == (0, "hello 0,1 H100-2_GPUs-X\n"), result
    project.cluster.await_idle()


def test_150_stages_run_each_test_once_with_bounded_polling(project):
    project.slurm(poll_s=1)
    project.script(project.scratch / "bin/squeue", 'date +%s.%N >> $S/polls; exec /usr/bin/squeue "$@"')
    project.script("t", "echo $1 >> $S/ran")
    names = [f"{stage}.{n}" for stage in range(50) for n in range(6)]
    for stage in range(50):
        project.stage(f"H100-S{stage}", *[f"./t {name}" for name in names[6 * stage:6 * stage + 6]], shards=3)
    result = project.finish(project.launch(), timeout=600)
    assert result.code == 0 and list(result.verdicts.values()) == ["passed"] * 150
    assert sorted(project.noted("ran")) == sorted(names)
    polls = list(map(float, project.noted("polls")))
    assert len(polls) <= polls[-1] - polls[0] + 4


def test_a_fixed_time_limit_still_serves_many_quick_tests(project):
    project.stage("H100-X", *[f"true {n}" for n in range(4)], slurm={"time": 30})
    project.run()
    assert len(project.jobs()) == 1


def kill_during(project, process, execution):
    wait_until(lambda: len(project.noted("ran")) == execution)
    process.kill()
    process.wait()


def test_resuming_twice_adopts_each_attempt_and_keeps_the_retry_budget(project):
    project.slurm({"retry": {"times": 2}})
    project.script("t", "echo >> $S/ran; n=$(wc -l < $S/ran); until test -e $S/go.$n; do sleep 0.05; done; test $n = 4")
    project.stage("H100-X", "./t")
    for n in (1, 4):
        (project.scratch / f"go.{n}").touch()
    kill_during(project, project.launch(), 2)
    resumed = project.start("run", "--resume", 1)
    resumed.stderr.readline()
    (project.scratch / "go.2").touch()
    kill_during(project, resumed, 3)
    (project.scratch / "go.3").touch()
    result = project.run("--resume", 1, code=1)
    assert [attempt["outcome"] for attempt in result.tests["./t"]["attempts"]] == ["failed"] * 3
    assert len(project.noted("ran")) == 3


def test_a_result_from_the_journal_is_checked_against_its_floor_and_not_reused(project):
    project.slurm({"floors": [{"test": "* slow", "metric": "copy", "gpu": "H100", "min": 100}]}, patience_s=1)
    project.gpus(*["NVIDIA H100"] * 4)
    project.script("t", "echo >> $S/ran; until test -e $S/go; do sleep 0.05; done; echo proctor-metric: copy 5")
    project.stage("Any", "./t slow", gpu="*")
    project.stage("H100-X", "./t fine")
    project.commit()
    kill_during(project, project.launch("--disable-fail-fast"), 2)
    (project.scratch / "go").touch()
    wait_until(lambda: not project.cluster.queue())
    assert project.run("--resume", 1, code=1).outcomes == {"./t slow": "failed", "./t fine": "passed"}
    assert project.run("--reuse-test", "--stage-list", "H100-X").outcomes == {"./t fine": "passed"}


def test_a_pytest_test_does_not_time_out_waiting_for_its_controller(project):
    project.slurm({"runners": [{"match": "*", "kind": "pytest", "command": [sys.executable, "-m", "pytest"]}]})
    project.write("t.py", """
        import os, time
        def test_a(): print(file=open(os.environ["S"] + "/ran", "a"), flush=True); time.sleep(1)
        def test_b(): pass""")
    project.stage("H100-X", "t.py::test_a", "t.py::test_b", timeout_s=8)
    kill_during(project, project.launch(), 1)
    time.sleep(8)
    assert set(project.run("--resume", 1).outcomes.values()) == {"passed"} and len(project.noted("ran")) == 1


def test_waivers_are_verified_wherever_the_cluster_has_their_gpus(project):
    project.slurm(retries=0)
    project.stage("H100-2_GPUs-X", "true here", "true both")
    project.stage("B200-X", "true both")
    waives = project.write("waives/waives.txt", "true here SKIP (1)\ntrue both SKIP (2)\n")
    project.proctor("waive", "verify", "--executor", "slurm", "--remove", code=3)
    assert waives.read_text() == "true both SKIP (2)\n"
