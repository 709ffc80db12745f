"""Tests share a job's GPUs, and a faulty GPU costs no test its result. nvidia-smi is a stand-in."""

import json
import sys
from pathlib import Path

from harness import wait_until

STAND_IN = Path(__file__).resolve().parents[1] / "e2e/fake_nvidia_smi.py"
FLAGS = ["--add-multi-gpu-test"]


def use_gpus(project, **rule):
    """Each node's nvidia-smi reads a folder of its own, named after the node."""
    for node in ("n1", "n2"):
        project.write(project.scratch / node / "gpus.json",
                      json.dumps([{"name": "NVIDIA H100", "memory.total": 10240}] * 4))
    project.script(project.scratch / "bin/nvidia-smi", f'S=$S/$SLURMD_NODENAME exec {sys.executable} {STAND_IN} "$@"')
    project.slurm({"resources": [{"test": "./t *", "gpus": 1, **rule}]})


def test_small_tests_share_the_gpus_of_one_job_even_across_a_resume(project):
    use_gpus(project, gpu_memory_gib=4)
    project.script("t", "echo $CUDA_VISIBLE_DEVICES/$PROCTOR_GPU_MEMORY_MIB >> $S/ran\n"
                        "until test -e $S/go; do sleep 0.05; done")
    project.stage("H100-2_GPUs-X", *(f"./t {n}" for n in range(4)))
    process = project.launch(*FLAGS)
    wait_until(lambda: len(project.noted("ran")) == 4)
    process.kill()
    process.wait()
    (project.scratch / "go").touch()
    assert list(project.run("--resume", 1).outcomes.values()) == ["passed"] * 4
    assert sorted(project.noted("ran")) == ["0/4096", "0/4096", "1/4096", "1/4096"]
    assert len(project.jobs()) == 1


def test_under_srun_a_small_test_counts_with_all_the_gpus_that_it_gets(project):
    project.slurm({"resources": [{"test": "./t", "gpus": 1}]}, wrapper=["srun"])
    project.script("t", "echo $CUDA_VISIBLE_DEVICES >> $S/ran")
    project.stage("H100-2_GPUs-X", "./t")
    assert project.run(*FLAGS).tests["./t"]["attempts"][0]["gpu_count"] == 2
    assert project.noted("ran") == ["0,1"]


def test_a_job_measures_the_memory_of_each_test(project):
    use_gpus(project)
    project.script("t", "cd $S/$SLURMD_NODENAME; echo $1 > mib.$$\n"
                        "echo GPU-${CUDA_VISIBLE_DEVICES}f > holds.$$; sleep 2")
    project.stage("H100-2_GPUs-X", "./t 700", "./t 1500")
    result = project.run(*FLAGS)
    assert {name: test["peak_memory_mib"] for name, test in result.tests.items()} == {"./t 700": 700, "./t 1500": 1500}


def test_a_gpu_that_dies_in_a_job_is_retired_and_its_node_is_avoided(project):
    use_gpus(project)
    project.script("t", "test $CUDA_VISIBLE_DEVICES = 0 || test -e $S/died && exit 0\n"
                        "echo $SLURMD_NODENAME > $S/died; echo lost=yes > $S/$SLURMD_NODENAME/gpu.1; exit 1")
    project.write("test_lists/durations.json", json.dumps({"./t a": 9, "./t b": 9, "true": 0.1}))
    project.stage("H100-2_GPUs-A", "./t a", "./t b")
    project.stage("H100-2_GPUs-B", "true", needs=["H100-2_GPUs-A"])
    result = project.run(*FLAGS)
    assert set(result.outcomes.values()) == {"passed"}
    [node] = project.noted("died")
    [retired] = result.json["retired_gpus"]
    assert retired["uuid"] == "GPU-1f" and retired["place"].endswith(f" on {node}")
    assert project.jobs()[-1]["ExcNodeList"] == node
