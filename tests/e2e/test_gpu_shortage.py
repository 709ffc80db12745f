"""A test that had too few GPUs, or a dead one, must not leave a run quietly green."""

import pytest
from harness import H100

ONE_GPU = [{"test": "*", "gpus": 1}]
NODE_CHECKS = pytest.mark.parametrize("words", [["--list", "AllGPUs-X"], []], ids=["list", "stage"])


def use_pytest(project, source, **keys):
    project.write("tests/test_a.py", source)
    project.use_pytest(**keys)


@NODE_CHECKS
def test_a_narrowed_check_of_the_node_sees_the_loss_of_another_gpu(project, words):
    project.gpus(H100, H100)
    project.config(resources=ONE_GPU)
    project.script("lose", "echo lost=yes > $S/gpu.1")
    project.stage("AllGPUs-X", "./lose", gpu="all")
    assert "GPU 1" in project.run(*words, code=3).tests["./lose"]["reason"]


@NODE_CHECKS
def test_a_narrowed_check_of_the_node_fails_on_a_gpu_that_fails_tests(project, words):
    project.config(resources=ONE_GPU, retry={"times": 1})
    project.script("t.sh", """
        test $CUDA_VISIBLE_DEVICES = 1 && { echo $1 >>$S/failed; exit 1; }
        until test "$(sort -u $S/failed | wc -l)" -ge 3; do sleep 0.01; done""")
    project.stage("AllGPUs-X", *(f"./t.sh {n}" for n in range(4)), gpu="all")
    result = project.run(*words, "--inventory", project.inventory(2), code=1)
    assert sorted(result.outcomes.values()) == ["failed"] * 3 + ["passed"]


def test_a_case_that_skips_on_a_dead_gpu_runs_again_elsewhere(project):
    project.gpus(H100, H100)
    use_pytest(project, """
        import os
        import pytest

        def test_on_cpu():
            pass

        def test_on_gpu():
            if os.environ["CUDA_VISIBLE_DEVICES"] == "GPU-0f":
                with open(os.environ["S"] + "/gpu.0", "w") as file:
                    file.write("lost=yes")
                pytest.skip("CUDA is not available")
    """)
    project.stage("H100-X", "test_a.py")
    assert project.run().cases("test_a.py") == {"test_on_cpu": "passed", "test_on_gpu": "passed"}


def test_a_suggested_rule_narrows_a_pytest_entry_only_where_it_was_measured(project):
    project.gpus(H100, H100)
    source = """
        import os
        import time
        from pathlib import Path
        import pytest

        def test_small():
            scratch = Path(os.environ["S"])
            if not (scratch / "measured").exists():
                (scratch / f"mib.{os.getpid()}").write_text("2000")
                (scratch / f"holds.{os.getpid()}").write_text("GPU-0f")
                while (scratch / "queries").read_text().count("holder") < 2:
                    time.sleep(0.01)
                (scratch / f"holds.{os.getpid()}").rename(scratch / "measured")

        @pytest.mark.skipif("," not in os.environ["CUDA_VISIBLE_DEVICES"], reason="needs 2 GPUs")
        def test_pair():
            pass
    """
    (project.scratch / "bin/nvidia-smi").rename(project.scratch / "bin/plain")
    project.script(project.scratch / "bin/nvidia-smi", 'plain "$@" | tee -a $S/queries')
    use_pytest(project, source)
    project.stage("H100-2_GPUs-A", "test_a.py")
    project.stage("H100-2_GPUs-B", "test_a.py")
    [rule] = project.run("--stage-list", "H100-2_GPUs-A").json["gpu_usage"]["suggested_resources"]
    del rule["saves_s"]
    assert rule == {"test": "test_a.py", "stages": ["H100-2_GPUs-A"], "gpus": 1, "gpu_memory_gib": 3}
    use_pytest(project, source, resources=[rule])
    result = project.run("--add-multi-gpu-test").json
    assert [stage["tests"][0]["attempts"][0]["gpu_count"] for stage in result["stages"]] == [1, 2]
    assert "test_pair skipped itself (needs 2 GPUs) with 1 GPU, fewer than H100-2_GPUs-A has" in str(result["notices"])
