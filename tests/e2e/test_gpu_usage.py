"""A run reports what it has used of its GPUs. nvidia-smi is a stand-in."""

import json
import sys

import yaml

from harness import H100

TESTS = """
import os, pathlib, time
def hold(mib):
    scratch, pid = pathlib.Path(os.environ["S"]), os.getpid()
    (scratch / f"mib.{pid}").write_text(str(mib))
    (scratch / f"holds.{pid}").write_text(os.environ["CUDA_VISIBLE_DEVICES"].split(",")[0])
    # The third query from now has certainly begun and ended while the memory was held.
    before = len((scratch / "queries").read_text())
    while len((scratch / "queries").read_text()) < before + 3:
        time.sleep(0.02)
    (scratch / f"holds.{pid}").unlink()
def test_large(): hold(9000)
def test_small(): hold(1500)
"""


def test_the_suggested_rules_can_be_pasted_and_then_pack_the_tests(project):
    project.gpus(H100, H100)
    described = project.scratch / "gpus.json"
    described.write_text(json.dumps([{**gpu, "memory.total": 81559} for gpu in json.loads(described.read_text())]))
    real = (project.scratch / "bin/nvidia-smi").rename(project.scratch / "stand-in")
    project.script(project.scratch / "bin/nvidia-smi", f'case $1 in --query-gpu=*) echo >> $S/queries;; esac\n'
                                                       f'exec {real} "$@"')
    runners = [{"match": "*", "kind": "pytest", "isolate": "entry", "command": [sys.executable, "-m", "pytest"]}]
    project.config(runners=runners)
    project.write("test_a.py", TESTS)
    project.stage("H100-2_GPUs-X", "test_a.py::test_large", "test_a.py::test_small")
    result = project.run("--add-multi-gpu-test", "--html", "report.html", "--summary", "summary.md")
    assert [test["peak_memory_mib"] for test in result.tests.values()] == [9000, 1500]
    assert "8.8 GiB  H100-2_GPUs-X  test_a.py::test_large" in result.err
    for name in ("report.html", "summary.md"):
        text = (project.root / name).read_text()
        assert "% busy" in text and "gpu_memory_gib: 11" in text and "1.5 GiB" in text

    pasted = yaml.safe_load(result.err[result.err.index("resources:"):].partition("\n\n")[0])
    assert sorted(rule["gpu_memory_gib"] for rule in pasted["resources"]) == [2, 11]
    project.config(runners=runners, **pasted)
    packed = project.run("--add-multi-gpu-test")
    assert [test["attempts"][0]["gpu_count"] for test in packed.tests.values()] == [1, 1]
    assert packed.json["gpu_usage"]["suggested_resources"] == []
