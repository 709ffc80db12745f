import subprocess

from harness import H100, is_running

# Fails if another test is on one of its GPUs at the same time.
EXCLUSIVE = """
    gpus=$(echo $CUDA_VISIBLE_DEVICES | tr , ' ')
    for gpu in $gpus; do mkdir $S/busy.$gpu || exit 1; done
    echo $CUDA_VISIBLE_DEVICES >> $S/granted
    sleep 0.05
    for gpu in $gpus; do rmdir $S/busy.$gpu; done"""


def test_gpus_are_handed_out_by_uuid_and_exclusively(project):
    project.gpus(*[H100] * 4)
    project.script("use", EXCLUSIVE)
    for name in ("H100-X", "H100-2_GPUs-X", "DGX_H100-4_GPUs-X"):
        project.stage(name, *[f"./use {name} {n}" for n in range(3)], shards=2)
    project.run("--add-multi-gpu-test")
    granted = [line.split(",") for line in project.noted("granted")]
    assert sorted(map(len, granted)) == [1, 1, 1, 2, 2, 2, 4, 4, 4]
    assert set(sum(granted, [])) == {"GPU-0f", "GPU-1f", "GPU-2f", "GPU-3f"}


def test_gpu_tests_are_not_limited_by_cores(project):
    project.script("meet", "echo >> $S/here; until test $(wc -l < $S/here) = 40; do sleep 0.2; done")
    project.stage("H100-X", *[f"./meet {n}" for n in range(40)], timeout_s=60)
    result = project.run("--inventory", project.inventory(40))
    assert result.json["inventory"]["declared"]
    assert sorted(test["attempts"][0]["gpus"][0] for test in result.tests.values()) == list(range(40))


def test_an_inherited_cuda_visible_devices_limits_the_gpus(project):
    project.gpus(*[H100] * 8)
    project.script("use", EXCLUSIVE)
    project.stage("H100-4_GPUs-X", "./use 4")
    project.stage("H100-8_GPUs-X", "./use 8")
    assert "system_gpu_count=4\n" in project.proctor("facts", CUDA_VISIBLE_DEVICES="4,5,6,7").out
    result = project.run("--add-multi-gpu-test", CUDA_VISIBLE_DEVICES="4,5,6,7", code=3)
    assert result.outcomes == {"./use 4": "passed", "./use 8": "not_run"}
    assert project.noted("granted") == ["4,5,6,7"]


def test_a_stage_without_its_hardware_is_not_run(project):
    project.gpus("NVIDIA A100-SXM4-80GB")
    project.stage("A10-X", "true a")
    project.stage("A100-X", "true b")
    result = project.run(code=3)
    assert (result.verdicts, result.json["verdict"]) == ({"A10-X": "not_run", "A100-X": "passed"}, "incomplete")
    assert "needs 1 x A10; this machine has 1 x NVIDIA A100-SXM4-80GB" in result.err and "--here" in result.err
    here = project.run("--here")
    assert (here.verdicts, here.json["full"]) == ({"A100-X": "passed"}, False)


def test_a_gpu_without_a_memory_figure_is_kept(project):
    project.gpus("NVIDIA GB10", memory="[N/A]")
    project.stage("GB10-X", "true")
    assert project.run().outcomes == {"true": "passed"}


def test_a_hanging_nvidia_smi_times_out_and_is_killed(project):
    project.script(project.scratch / "bin/nvidia-smi", "echo $$ > $S/smi; exec sleep 600")
    project.stage("H100-X", "true")
    assert "nvidia-smi did not answer within" in project.run(code=3).err
    assert not is_running(project.await_note("smi"))


def test_a_missing_or_failing_nvidia_smi_means_no_gpus(project):
    missing = project.proctor("facts", PATH=str(project.scratch))
    assert "system_gpu_count=0" in missing.out and "no such program" in missing.err
    project.script(project.scratch / "bin/nvidia-smi", "echo Driver/library version mismatch; exit 18")
    assert "failed with exit 18: Driver/library version mismatch" in project.proctor("facts").err


def test_two_runs_never_share_a_gpu(project):
    project.script("use", EXCLUSIVE)
    project.stage("H100-X", *[f"./use {n}" for n in range(6)])
    project.stage("H100-2_GPUs-X", "./use wide")
    words = ["run", "--json", "--add-multi-gpu-test", "--inventory", project.inventory(2)]
    results = [project.finish(process) for process in [project.start(*words) for _ in range(3)]]
    assert [result.code for result in results] == [0, 0, 0], results
    assert sorted(result.json["run"] for result in results) == [1, 2, 3]


def test_the_next_test_waits_until_a_leaked_process_has_freed_its_memory(project):
    project.gpus(H100)
    project.script("a", "setsid sleep 600 > /dev/null 2>&1 & echo $CUDA_VISIBLE_DEVICES > $S/holds.$!")
    project.script("b", "! ls $S/holds.*")
    project.stage("H100-X", "./a", "./b")
    result = project.run()
    assert "sleep 600" in result.tests["./a"]["attempts"][0]["leaks"][0]
    assert "leaks" not in result.tests["./b"]["attempts"][0]


def start_foreign_process(project, uuid):
    foreign = subprocess.Popen(["sleep", "600"])
    project.started.append(foreign)
    (project.scratch / f"holds.{foreign.pid}").write_text(uuid)
    return foreign


def test_a_gpu_with_a_foreign_process_is_not_used(project):
    project.config(gpu_release_s=0.3)
    project.gpus(H100, H100)
    foreign = start_foreign_process(project, "GPU-0f")
    project.script("use", EXCLUSIVE)
    project.stage("H100-X", "./use 1", "./use 2")
    project.stage("H100-2_GPUs-X", "./use wide")
    result = project.run("--add-multi-gpu-test", code=3)
    assert result.outcomes == {"./use 1": "passed", "./use 2": "passed", "./use wide": "not_run"}
    assert f"GPU 0 is set aside while holder (pid {foreign.pid})" in result.tests["./use wide"]["reason"]
    assert project.noted("granted") == ["GPU-1f", "GPU-1f"] and foreign.poll() is None
    project.config(share_gpus_with=["hold*"])
    project.run("--add-multi-gpu-test")


def test_a_foreign_process_that_starts_during_a_test_is_not_its_leak(project):
    project.config(gpu_release_s=0.3)
    project.gpus(H100)
    project.script("a", "echo > $S/started; until ls $S/holds.*; do sleep 0.01; done")
    project.stage("H100-X", "./a", "true")
    process = project.start("run", "--json")
    project.await_note("started")
    foreign = start_foreign_process(project, "GPU-0f")
    result = project.finish(process)
    assert result.outcomes == {"./a": "passed", "true": "not_run"}
    assert "leaks" not in result.tests["./a"]["attempts"][0] and foreign.poll() is None


def test_a_foreign_process_that_starts_on_an_idle_gpu_is_noticed(project):
    project.config(gpu_release_s=0.3)
    project.gpus(H100)
    project.script("build", "echo > $S/started; until ls $S/holds.*; do sleep 0.01; done; sleep 0.6")
    project.stage("H100-A", "true a")
    project.stage("CPU-Build", run="./build", needs=["H100-A"])
    project.stage("H100-B", "true b", needs=["CPU-Build"])
    process = project.start("run", "--json")
    project.await_note("started")
    start_foreign_process(project, "GPU-0f")
    assert project.finish(process).outcomes["true b"] == "not_run"


def test_the_next_test_waits_for_the_memory_of_one_that_crashed(project):
    project.script(project.scratch / "bin/nvidia-smi", f"""
        case $1 in *compute-apps*) exit;; esac
        rmdir $S/taken/* 2> /dev/null || rmdir $S/taken 2> /dev/null
        test -e $S/taken && used=70000 || used=1
        echo 0, GPU-0, {H100}, 81559, 9.0, $used""")
    project.stage("H100-X", "sh -c 'mkdir -p $S/taken/still; kill -SEGV $$'", "sh -c '! test -e $S/taken'")
    assert list(project.run(code=1).outcomes.values()) == ["failed", "passed"]


def test_a_multi_gpu_test_does_not_wait_for_another_runs_whole_queue(project):
    project.script("narrow", "echo >> $S/narrow; test -e $S/wide || sleep 0.$1")
    project.stage("H100-X", *[f"./narrow 2{n}" for n in range(200)])
    project.stage("H100-2_GPUs-X", "sh -c 'wc -l < $S/narrow > $S/wide'")
    inventory = ["--inventory", project.inventory(2)]
    busy = project.start("run", *inventory)
    project.await_note("narrow")
    project.run("--only-multi-gpu-test", *inventory)
    assert project.finish(busy).code == 0 and int(project.await_note("wide")) < 200


def test_here_records_what_a_broken_driver_made_it_leave_out(project):
    project.script(project.scratch / "bin/nvidia-smi", "echo no driver; exit 9")
    project.stage("CPU-X", "true")
    project.stage("H100-X", "true")
    result = project.run("--here").json
    assert result["not_here"] == ["H100-X"] and "no driver" in result["inventory"]["trouble"]


def test_a_list_runs_without_a_stage_using_the_machines_facts(project):
    project.write("test_lists/qa.yml", """
        version: 0.0.1
        qa:
        - {condition: {ranges: {system_gpu_count: {gte: 2}}, terms: {stage: post_merge}}, tests: [env, 'false']}
        - {condition: {wildcards: {gpu: '*a10*'}}, tests: [false other]}""")
    project.write("waives/waives.txt", "full:H100/false SKIP")
    result = project.run("--list", "qa", "--inventory", project.inventory(2))
    assert (result.outcomes, result.json["full"]) == ({"env": "passed", "false": "waived"}, False)
    assert "CUDA_VISIBLE_DEVICES=0,1\n" in result.log("env")
    assert "wants 'gpu: *a10*'" in project.run("--list", "qa", code=2).err


def test_debug_opens_a_shell_for_exactly_one_stage(project):
    project.config(runners=[{"match": "*", "kind": "command", "dir": "stages"}])
    project.gpus(H100, H100)
    project.stage("H100-2_GPUs-X", "touch ran", env={"GREETING": "hello"})
    project.stage("CPU-X", "true")
    assert "exactly one stage" in project.run("--debug", "--stage-list", "*", code=2).err
    process = project.start("run", "--debug", "--stage-list", "H100*", SHELL="/bin/sh")
    result = project.finish(process, "echo $GREETING $CUDA_VISIBLE_DEVICES; pwd")
    assert (result.code, result.out) == (0, f"hello GPU-0f,GPU-1f\n{project.root}/stages\n")
    assert not (project.root / "stages/ran").exists()
