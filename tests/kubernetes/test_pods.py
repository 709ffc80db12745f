import re
from pathlib import Path

from kubernetes_cluster import IMAGE_WITHOUT_SHELL, NODE_SELECTORS


def place_of(result, test):
    return result.tests[test]["attempts"][-1]["place"]


def test_stages_get_their_gpus_image_and_inputs_and_nothing_of_the_controllers(project):
    project.script("build", "mkdir out && echo built > out/engine")
    project.script("look", """
        cat out/engine
        echo "$FROM_IMAGE gpus=$CUDA_VISIBLE_DEVICES key=$CLOUD_KEY config=$KUBECONFIG"
        test -e /var/run/secrets || echo no token
        echo kept > "$PROCTOR_OUTPUT/note" """)
    project.stage("CPU-Build", run=["./build"], outputs=["out"])
    project.stage("H100-2_GPUs-X", "./look", needs=["CPU-Build"])
    project.stage("A10-X", "false")
    project.stage("CPU-Bare", "env", "touch made", image=IMAGE_WITHOUT_SHELL)
    result = project.run("--disable-fail-fast", code=1, CLOUD_KEY="hush")
    assert result.verdicts == {"CPU-Build": "passed", "H100-2_GPUs-X": "passed", "A10-X": "failed",
                               "CPU-Bare": "passed"}
    assert result.log("./look").endswith("built\nbusybox gpus=0,1 key= config=\nno token\n")
    [artifact] = result.tests["./look"]["attempts"][0]["artifacts"]
    assert Path(artifact).read_text() == "kept\n"
    assert "FROM_IMAGE=bare\n" in result.log("env")
    assert re.fullmatch(r"pod proctor-h100-2-gpus-x-\w+-\d on n1", place_of(result, "./look"))
    assert place_of(result, "false").endswith(" on n2")
    assert all(len(test["attempts"]) == 1 for test in result.tests.values())


def test_a_type_needs_no_selector_and_a_wrong_selector_lets_no_test_run(project):
    stand_in = project.scratch / "nvidia-smi"
    project.script(stand_in, """
        case $1$NODE in
          --query-gpu=*n1) echo "0, GPU-0f, NVIDIA H100 80GB HBM3, 81559, 9.0, 1";;
          --query-gpu=*n2) echo "0, GPU-0f, NVIDIA A10, 23028, 8.6, 1";;
        esac""")
    project.kubernetes(node_selectors={"L40S": NODE_SELECTORS["H100"]}, retries=0,
                       volumes={"/bin/nvidia-smi": {"hostPath": {"path": str(stand_in)}}})
    project.script("t", "echo $1:$NODE >> $S/ran")
    for gpu in ("A10", "DGX_H100", "L40S"):
        project.stage(f"{gpu}-X", f"./t {gpu}")
    result = project.run(code=3)
    assert sorted(project.noted("ran")) == ["A10:n2", "DGX_H100:n1"]
    assert result.outcomes == {"./t A10": "passed", "./t DGX_H100": "passed", "./t L40S": "not_run"}
    assert "has the GPU NVIDIA H100 80GB HBM3, which is not of the type L40S" in result.tests["./t L40S"]["reason"]


def test_pods_share_work_and_an_idle_one_makes_room_in_a_full_cluster(project):
    # Test 0 holds one of the two A10s until the other pod has run the rest, and has made room for a third.
    project.script("t", """
        echo $(hostname) >> $S/ran
        test $1 != 0 || until test -e $S/later; do sleep 0.1; done""")
    project.script("gate", "until test $(sort -u $S/ran | wc -l) = 2; do sleep 0.1; done")
    project.stage("A10-X", *[f"./t {n}" for n in range(8)], shards=2)
    project.stage("CPU-Gate", run=["./gate"], outputs=[])
    project.stage("A10-Later", "sh -c 'touch $S/later'", needs=["CPU-Gate"])
    result = project.run()
    others = {place_of(result, f"./t {n}") for n in range(1, 8)} - {place_of(result, "./t 0")}
    assert len(others) == 1 and len(project.noted("ran")) == 8


def test_pytest_runs_in_a_pod_and_a_process_killed_for_memory_is_named(project):
    # The cluster cannot limit memory, so the test stands in for the kernel and its counter.
    volumes = {path: {"hostPath": {"path": path}} for path in ("/usr", "/lib", "/lib64") if Path(path).exists()}
    runner = {"match": "*", "kind": "pytest", "dir": "tests", "command": ["/usr/bin/python3", "-m", "pytest"]}
    counter = project.write(project.scratch / "cgroup/memory.events", "oom_kill 0\n")
    volumes["/sys/fs/cgroup"] = {"hostPath": {"path": str(counter.parent)}}
    project.kubernetes({"runners": [runner]}, volumes=volumes)
    project.write("tests/test_a.py", """
        import os, pathlib
        def test_small(): pass
        def test_large():
            pathlib.Path("/sys/fs/cgroup/memory.events").write_text("oom_kill 1\\n")
            os.kill(os.getpid(), 9)
        def test_wrong(): assert 0""")
    project.stage("CPU-X", *[f"test_a.py::test_{name}" for name in ("small", "large", "wrong")],
                  env={"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"})
    result = project.run("--disable-fail-fast", code=1)
    assert result.outcomes["test_a.py::test_small"] == "passed"
    assert "out of memory: the kernel killed a process" in result.tests["test_a.py::test_large"]["reason"]
    assert "memory" not in result.tests["test_a.py::test_wrong"]["reason"]


def test_a_probe_runs_in_a_pod_and_a_reused_stage_needs_no_other(project):
    project.script("probe", 'echo "$FROM_IMAGE $OWN $NODE" >> $S/probed')
    project.stage("A10-X", "sh -c 'echo >> $S/ran'", env={"OWN": "own"}, inputs={"probe": ["./probe"]})
    project.commit()
    project.run()
    assert list(project.run("--reuse-test").outcomes.values()) == ["reused"]
    assert set(project.noted("probed")) == {"busybox own n2"} and len(project.noted("ran")) == 1


def test_debug_gives_a_shell_in_a_pod_with_the_workspace(project):
    project.write("greeting", "hello")
    project.stage("H100-2_GPUs-X", "false", env={"OWN": "own"})
    process = project.start("run", "--executor", "kubernetes", "--debug", "--stage-list", "H100*", SHELL="/bin/zsh")
    result = project.finish(process, "echo $(cat greeting) $OWN $CUDA_VISIBLE_DEVICES $NODE; exit\n")
    assert (result.code, result.out) == (0, "hello own 0,1 n1\n"), result
