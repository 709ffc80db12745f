"""The commands `init` and `import`, and test lists whose entries are `case:` maps."""

import json
import subprocess
import sys

import pytest

from cmake_project import case_outcomes

LISTS = "tests/integration/test_lists"


@pytest.fixture
def empty_project(project):
    (project.root / "proctor.yml").unlink()
    project.script(project.scratch / "bin/python3", f'exec {sys.executable} "$@"')
    return project


def test_init_writes_a_project_that_works_and_overwrites_nothing(empty_project):
    empty_project.proctor("init", "--dry-run")
    assert not list(empty_project.root.iterdir())
    empty_project.proctor("init")
    assert set(empty_project.run().outcomes.values()) == {"passed"}
    empty_project.proctor("check", "--strict")
    empty_project.write("proctor.yml", "# mine\n")
    assert "exists already" in empty_project.proctor("init", code=2).err
    assert (empty_project.root / "proctor.yml").read_text() == "# mine\n"


def test_init_lists_a_pytest_suite(empty_project):
    source = """
        import pytest
        @pytest.mark.parametrize("text", ["a b", "#1 SKIP"])
        def test_text(text): assert text == "a b"
    """
    empty_project.write("tests/unit/test_a.py", source)
    empty_project.write("tests/test_broken.py", "import absent_module\n")
    assert "pytest cannot collect it" in empty_project.proctor("init").err
    assert empty_project.run(code=1).cases("*") == {
        "test_text[a b]": "passed",
        "test_text[#1 SKIP]": "failed",
        "tests/test_broken.py": "failed",
    }


def test_init_finds_a_ctest_suite_beside_a_pytest_suite(empty_project):
    source = """
        cmake_minimum_required(VERSION 3.22)
        project(sample NONE)
        enable_testing()
        add_test(NAME a.b COMMAND sh -c "test $MODE = fast")
        add_test(NAME a_b COMMAND false)
        add_test(NAME "odd (c++) [1] $x" COMMAND false)
        add_test(NAME skips COMMAND sh -c "exit 3")
        add_test(NAME off COMMAND false)
        set_tests_properties(a.b PROPERTIES ENVIRONMENT MODE=fast)
        set_tests_properties("odd (c++) [1] $x" PROPERTIES WILL_FAIL ON)
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 3)
        set_tests_properties(off PROPERTIES DISABLED ON)
    """
    empty_project.write("CMakeLists.txt", source)
    assert "no build folder" in empty_project.proctor("init", code=2).err
    subprocess.run(["cmake", "-S", ".", "-B", "build", "-G", "Ninja"], cwd=empty_project.root, check=True)
    empty_project.write("tests/test_a.py", "def test_one():\n    pass\n")
    empty_project.proctor("init")
    assert "2 stages, 2 suites" in empty_project.proctor("plan").out
    empty_project.proctor("waive", "add", "a_b", "--xfail", "--reason", "bug 1")
    expected = {"a.b": "passed", "a_b": "xfailed", "odd (c++) [1] $x": "passed", "skips": "skipped", "off": "skipped"}
    assert case_outcomes(empty_project.run()) == {**expected, "tests/test_a.py::test_one": "passed"}
    empty_project.write("test_lists/ctest.txt", "gone\n'odd (c++) [1] $x'\n")
    assert empty_project.run("--stage-list", "*CTest", code=1).outcomes == {
        "gone": "failed", "'odd (c++) [1] $x'": "passed"}


@pytest.fixture
def checkout(empty_project):
    demo = """\
        version: 0.0.1
        l0_demo:
        - condition: {wildcards: {cpu: x86_64}}
          tests: [t.py::a, t.py::b]
        - condition: {wildcards: {cpu: aarch64}}
          tests: [t.py::arm]
    """
    empty_project.write(f"{LISTS}/test-db/l0_demo.yml", demo)
    empty_project.write(f"{LISTS}/qa/nightly.txt", "t.py::qa\n")
    empty_project.write(f"{LISTS}/waives.txt", "full:A10/t.py::a SKIP (1)\nt.py::qa SKIP (2)\n")
    empty_project.write("tests/integration/defs/.test_durations", '{"t.py::a": 1, "t.py::b": 9}')
    return empty_project


def test_import_translates_the_groovy_maps_and_reports_the_rest_by_line(checkout):
    pipeline = """\
        x86TestConfigs = [
            "A10-PyTorch-1": ["a10", "l0_demo", 1, 2],
            "A10-PyTorch-2": ["a10", "l0_demo", 2, 2],
            "A30-CPP-1": ["a30", "l0_gone", 1, 1],
            "A30-Triton-1": ["a30", pick(), 1, 1],
            "H100-CPP-Post-Merge-2": ["h100", "l0_demo", 2, 2],
        ]
        SBSATestConfigs = ["GH200-PyTorch-1": ["gh200", "l0_demo", 1, 1, 1, true]]
        multiNodesSBSAConfigs += buildStageConfigs("GB200-8_GPUs-PyTorch", "auto:gb200", "l0_demo", 1, 8, 2)
        docBuildConfigs = ["CPU-Build_Docs": [spec, { sh "make" }]]
    """
    checkout.write("jenkins/L0_Test.groovy", pipeline)
    rules = 'def getMultiGpuFileChanged(a) {\n  def related = [\n    "src/comm/",\n  ]\n}\n'
    checkout.write("jenkins/L0_MergeRequest.groovy", rules)
    checkout.write(f"{LISTS}/qa/older/nightly.yml", "tests: [{case: t.py::old}]\n")
    warnings = checkout.proctor("import", checkout.root, "--json", cwd=checkout.scratch).json["warnings"]
    assert sorted(w["line"] for w in warnings if w["file"] == "jenkins/L0_Test.groovy") == [4, 5, 6, 8, 10]
    assert any(warning["file"].endswith("older/nightly.yml") for warning in warnings)
    checkout.proctor("check")
    checkout.commit()
    checkout.write("src/comm/ring.cpp", "")
    stages = {stage["name"]: stage for stage in checkout.proctor("plan", "--base", "main", "--json").json["stages"]}
    assert [test["id"] for test in stages["A10-PyTorch-1"]["tests"]] == ["t.py::b"]
    assert stages["A10-PyTorch-2"]["tests"][0]["waiver"]["file"] == f"{LISTS}/waives.txt"
    assert [test["id"] for test in stages["GH200-PyTorch-1"]["tests"]] == ["t.py::arm"]
    assert stages["GB200-8_GPUs-PyTorch-1"]["nodes"] == 2
    (checkout.root / "proctor-import.lock").unlink()  # as after an import by an earlier release
    assert "exists already" in checkout.proctor("import", ".", code=2).err
    checkout.write("jenkins/L0_Test.groovy", pipeline.replace("GH200", "GB10"))
    assert "stages/gh200.yml: warning: the pipeline no longer" in checkout.proctor("import", ".", "--force").err


def test_import_reads_the_json_form_and_can_write_beside_the_checkout(checkout):
    configs = [
        {"name": "H100-4_GPUs-X", "arch": "x86", "slurm": True, "testDB": "l0_demo", "splits": 2, "gpuCount": 4},
        {"name": "H100-Y", "arch": "x86", "testDB": "l0_demo", "splits": "many"},
    ]
    checkout.write("jenkins/scripts/test_stage_configs.json", json.dumps({"configs": configs}, indent="\t"))
    beside = checkout.scratch / "ci"
    assert "test_stage_configs.json:15: warning: not imported" in checkout.proctor("-C", beside, "import", ".").err
    stages = checkout.proctor("-C", beside, "stages", "--json").json["stages"]
    assert {stage["name"]: stage["test_count"] for stage in stages} == {"H100-4_GPUs-X-1": 1, "H100-4_GPUs-X-2": 1}


def test_import_writes_nothing_without_stages(checkout):
    assert "no TensorRT-LLM checkout" in checkout.proctor("import", ".", code=2).err
    checkout.write("jenkins/L0_Test.groovy", "echo 'nothing'\n")
    assert "no stage map" in checkout.proctor("import", ".", code=2).err
    assert not (checkout.root / "proctor.yml").exists()


def test_a_list_of_case_entries_is_read_with_its_launch_settings(project):
    cases = """\
        defaults:
          launch: {mode: mpi, nodes: 2}
        tests:
        - case: t.py::a[x:1] TIMEOUT (5)
        - case: t.py::b
          launch: {mode: per_node}
    """
    project.write("test_lists/qa.yml", cases)
    entries = project.proctor("list", "--context", "qa", "--json").json["entries"]
    assert [(entry["id"], entry["line"]) for entry in entries] == [("t.py::a[x:1]", 4), ("t.py::b", 5)]
    assert entries[1]["launch"] == {"mode": "per_node", "nodes": 2}
    project.write("test_lists/qa.yml", "tests:\n- cas: a\n- b\n- {case: c, launch: {mode: mip}}\n")
    error = project.proctor("list", code=2).err
    assert "did you mean 'case'" in error and "qa.yml:3: error" in error and "did you mean 'mpi'" in error
