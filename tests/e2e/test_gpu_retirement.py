import json

import pytest
from harness import H100

# Breaks GPU 0 in the way that $FAULT says, and fails there. Elsewhere it passes once that has happened.
BREAK_FIRST = """
    if test $CUDA_VISIBLE_DEVICES = GPU-0f; then echo >> $S/on-first; echo "$FAULT" > $S/gpu.0; exit 1; fi
    until test -e $S/gpu.0; do sleep 0.02; done"""


def retired(result):
    return [(gpu["index"], gpu["reason"]) for gpu in result.json.get("retired_gpus", [])]


@pytest.mark.parametrize("fault, driver, reason", [
    ("lost=yes", {}, "it is lost; nvidia-smi says: Unable to determine the device handle for GPU0"),
    ("lost=yes", {"stops_at_lost": True, "lost_exit": 15}, "it is lost"),
    ("ecc.errors.uncorrected.volatile.total=1", {"unknown": ["compute_cap"]}, "it has 1 uncorrectable ECC error"),
])
def test_a_gpu_that_fails_is_retired_and_its_test_runs_elsewhere(project, fault, driver, reason):
    project.gpus(H100, H100)
    (project.scratch / "driver.json").write_text(json.dumps(driver))
    project.script("use", BREAK_FIRST)
    project.stage("H100-X", *[f"./use {n}" for n in range(4)])
    result = project.run(FAULT=fault)
    assert set(result.outcomes.values()) == {"passed"} and len(project.noted("on-first")) == 1
    [(index, said)] = retired(result)
    assert index == 0 and said.startswith(reason)


def test_a_pytest_process_on_a_dead_gpu_gets_no_blame(project):
    project.gpus(H100, H100)
    project.use_pytest()
    project.write("tests/test_a.py", """
        import os, pathlib, pytest

        @pytest.mark.parametrize("n", range(3))
        def test_it(n):
            if os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-0f":
                pathlib.Path(os.environ["S"], "gpu.0").write_text("pstate=[GPU requires reset]")
                getattr(pytest, os.environ["ENDING"])("no CUDA device")""")
    project.stage("H100-X", *[f"test_a.py::test_it[{n}]" for n in range(3)])
    for ending in ("fail", "skip"):
        result = project.run(ENDING=ending)
        assert set(result.outcomes.values()) == {"passed"} and retired(result) == [(0, "it needs a reset")]
        (project.scratch / "gpu.0").unlink()


def test_tests_that_hang_on_a_shared_gpu_that_died_run_elsewhere(project):
    project.gpus(H100, H100)
    project.config(resources=[{"test": "*", "gpu_memory_gib": 30}])
    project.script("use", """
        test $CUDA_VISIBLE_DEVICES = GPU-0f || { until test -e $S/gpu.0; do sleep 0.02; done; exit; }
        echo >> $S/on-first; test $(wc -l < $S/on-first) = 1 || echo lost=yes > $S/gpu.0; exec sleep 600""")
    project.stage("H100-X", *[f"./use {n}" for n in range(4)])
    result = project.run()
    assert set(result.outcomes.values()) == {"passed"} and len(project.noted("on-first")) == 2
    assert [index for index, _ in retired(result)] == [0]


@pytest.mark.parametrize("words", [["--list", "AllGPUs-X"], []])
def test_a_check_of_the_node_is_not_green_if_a_gpu_dies_under_a_passing_test(project, words):
    project.gpus(H100, H100)
    project.script("use", "echo lost=yes > $S/gpu.1")
    project.stage("AllGPUs-X", "./use", gpu="all")
    result = project.run(*words, code=3)
    assert result.outcomes == {"./use": "not_run"} and [index for index, _ in retired(result)] == [1]


def test_each_sharer_has_its_own_peak_memory(project):
    project.gpus(H100)
    project.config(resources=[{"test": "*", "gpu_memory_gib": 30}])
    (project.scratch / "bin/nvidia-smi").rename(project.scratch / "bin/plain")
    project.script(project.scratch / "bin/nvidia-smi", """
        out=$(plain "$@"); echo "$out"; test $(echo "$out" | grep -c holder) != 2 || echo >> $S/seen""")
    project.script("use", """
        sleep 600 & echo $1 > $S/mib.$!; echo $CUDA_VISIBLE_DEVICES > $S/holds.$!
        until test $(cat $S/seen | wc -l) -ge 2; do sleep 0.05; done; rm $S/holds.$!; kill $!""")
    project.stage("H100-X", "./use 3000", "./use 5000")
    tests = project.run().tests
    assert [test["attempts"][0]["peak_memory_mib"] for test in tests.values()] == [3000, 5000]


def test_a_stream_of_sharers_lets_a_waiting_run_in(project):
    project.config(resources=[{"test": "./small *", "gpu_memory_gib": 30}])
    project.script("small", "touch $S/in.$1; echo >> $S/small; test -e $S/whole || sleep 0.$1; rm $S/in.$1")
    project.script("whole", "! ls $S/in.* && wc -l < $S/small > $S/whole")
    project.stage("H100-Small", *[f"./small 1{n}" for n in range(100)])
    project.stage("H100-Whole", "./whole")
    inventory = project.write(project.scratch / "inventory.yml", f"gpus: [{{name: {H100}, memory_mib: 81559}}]")
    busy = project.start("run", "--stage-list", "H100-Small", "--inventory", inventory)
    project.await_note("small")
    project.run("--stage-list", "H100-Whole", "--inventory", inventory)
    assert project.finish(busy).code == 0 and int(project.await_note("whole")) < 100
