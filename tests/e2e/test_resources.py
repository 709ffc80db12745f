"""`resources` rules: fewer GPUs than the stage has, and shares of one."""

import json
import sys
import xml.etree.ElementTree as ET

import pytest

from cmake_project import add_test, case_outcomes, use_ctest

MARKED = """
    import os
    import pytest

    def note(name):
        with open(os.environ["S"] + "/seen", "a") as file:
            visible = len(os.environ["CUDA_VISIBLE_DEVICES"].split(","))
            print(name, visible, os.environ["PROCTOR_GPUS"], os.environ.get("PROCTOR_GPU_MEMORY_MIB", "-"), file=file)

    def test_small():
        note("small")

    @pytest.mark.parametrize("n", [1, pytest.param(2, marks=pytest.mark.gpu2)])
    def test_mixed(n):
        note(f"mixed{n}")
"""
RULES = [{"marker": "gpu2", "gpus": 2}, {"test": "test_*", "gpus": 1, "gpu_memory_gib": 10}]


def run(project, *words, gpus=4, **keys):
    inventory = project.write(project.scratch / "gpus.yml", f"gpus: [{{name: H100, count: {gpus}, memory_mib: 81559}}]")
    return project.run("--add-multi-gpu-test", "--inventory", inventory, *words, **keys)


def use_marked_tests(project, split, rules):
    project.write("tests/test_a.py", MARKED)
    runner = {"match": "*", "kind": "pytest", "dir": "tests", "split": split,
              "command": [sys.executable, "-m", "pytest"]}
    project.config(runners=[runner], resources=rules)


@pytest.mark.parametrize("split, entries, narrow", [
    ("case", ["test_a.py"], "1 1 10240"),
    ("none", ["test_a.py::test_small", "test_a.py::test_mixed[1]", "test_a.py::test_mixed[2]"], "1 1 10240"),
    ("file", ["."], "2 2 -"),
])
def test_no_case_gets_fewer_gpus_than_its_rule_gives(project, split, entries, narrow):
    use_marked_tests(project, split, RULES)
    project.stage("H100-4_GPUs-A", *entries)
    assert set(run(project).outcomes.values()) == {"passed"}
    assert sorted(project.noted("seen")) == [f"mixed1 {narrow}", "mixed2 2 2 -", f"small {narrow}"]


def test_an_unsplit_entry_keeps_its_stages_gpus_if_one_case_has_no_rule(project):
    use_marked_tests(project, "none", RULES[:1])
    project.stage("H100-4_GPUs-A", "test_a.py")
    assert run(project).cases("test_a.py") == dict.fromkeys(["test_small", "test_mixed[1]", "test_mixed[2]"], "passed")
    assert {line.split()[1] for line in project.noted("seen")} == {"4"}


def test_collecting_finds_a_marker_that_no_test_has(project):
    use_marked_tests(project, "case", [RULES[0], {"marker": "gpu3", "gpus": 3}, {"test": "*::test_smal", "gpus": 1}])
    project.stage("H100-4_GPUs-A", "test_a.py")
    project.proctor("check")
    result = project.proctor("check", "--collect", code=1)
    text = result.out + result.err
    assert "no collected test has the marker 'gpu3'" in text and "no collected test matches '*::test_smal'" in text
    assert "gpu2" not in text


def test_ctest_tests_get_the_gpus_of_their_groups_or_rules(project):
    def noted(name, **properties):
        return add_test(name, f"echo {name} $PROCTOR_GPUS $PROCTOR_GPU_MEMORY_MIB >>$S/seen", **properties)

    use_ctest(project, noted("plain"), noted("pair", RESOURCE_GROUPS="2,gpus:1"), noted("small_a"),
              noted("small_b", RESOURCE_GROUPS="3,gpus:1"), noted("typed", RESOURCE_GROUPS="tiny_gpu:1"))
    settings = json.loads((project.root / "proctor.yml").read_text())
    project.config(**settings, resources=[{"test": "small_*", "gpus": 1},
                                          {"resource_group": "tiny_*", "gpu_memory_gib": 0.5}])
    project.stage("H100-4_GPUs-A", "*")
    assert set(case_outcomes(run(project)).values()) == {"passed"}
    assert sorted(project.noted("seen")) == ["pair 2", "plain 4", "small_a 1", "small_b 3", "typed 1 512"]


def test_a_failure_while_sharing_runs_again_alone_and_every_report_says_so(project):
    project.script("other.sh", "touch $S/other; until test -e $S/failed; do sleep 0.01; done; rm $S/other")
    project.script("hungry.sh", """
        test -e $S/failed && exec test ! -e $S/other
        until test -e $S/other; do sleep 0.01; done; touch $S/failed; exit 1""")
    project.config(resources=[{"test": "*", "gpu_memory_gib": 10}])
    project.stage("H100-A", "./other.sh", "./hungry.sh")
    project.commit()
    reports = {kind: project.scratch / kind for kind in ("junit", "html", "summary")}
    result = run(project, *(word for kind, path in reports.items() for word in (f"--{kind}", path)), gpus=1)
    attempts = result.tests["./hungry.sh"]["attempts"]
    assert [(one["outcome"], one.get("set_aside")) for one in attempts] == [("failed", "shared_gpu"), ("passed", None)]
    assert result.outcomes["./hungry.sh"] == "passed"
    note = "failed while it shared a GPU (exit 1), and ran again alone"
    assert ET.parse(reports["junit"]).find(".//property[@name='set_aside']").get("value") == note
    assert "ran again alone" in reports["html"].read_text() and "ran again alone" in reports["summary"].read_text()
    assert note in project.proctor("show").out
    assert note in project.proctor("show", project.write(project.scratch / "run.json", result.out)).out
    assert set(run(project, "--reuse-test", gpus=1).outcomes.values()) == {"reused"}


def test_a_gpu_that_fails_unrelated_tests_is_retired_and_named(project):
    project.script("t.sh", """
        test $CUDA_VISIBLE_DEVICES = 1 && { echo $1 >>$S/failed; exit 1; }
        until test "$(cat $S/failed | wc -l)" -ge 3; do sleep 0.01; done""")
    project.stage("H100-A", *(f"./t.sh {n}" for n in range(6)))
    result = run(project, gpus=2)
    assert set(result.outcomes.values()) == {"passed"}
    assert [gpu["index"] for gpu in result.json["retired_gpus"]] == [1]
    assert len(project.noted("failed")) == 4
    assert "GPU 1 (H100) was retired: unrelated tests kept failing there" in project.proctor("show").out
