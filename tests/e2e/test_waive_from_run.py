"""`waive add --from-run`, with stored runs and with the reports that pytest, CTest, GoogleTest and Proctor write."""

import os
import subprocess
import sys

import pytest

from harness import BUILD, H100

WAIVES = "waives/waives.txt"
PYTHON = os.environ.get("PROCTOR_TEST_PYTHON", sys.executable)
SUITE = """
    import pytest

    @pytest.fixture
    def device(): raise RuntimeError("CUDA out of memory. Tried to allocate 20 MiB")

    def test_good(): pass
    def test_memory(device): pass

    class TestOuter:
        class TestInner:
            @pytest.mark.parametrize("kind", ["fp8", "bf16", "a.b::c"])
            def test_accuracy(self, kind):
                hint = "this is no out of memory error"
                assert kind == "bf16", "accuracy too low"
"""
FAILING = {
    "acc/v1.2/test_m.py::test_memory",
    "acc/v1.2/test_m.py::TestOuter::TestInner::test_accuracy[fp8]",
    "acc/v1.2/test_m.py::TestOuter::TestInner::test_accuracy[a.b::c]",
}


def add(project, source, *words, **keys):
    return project.proctor("waive", "add", "--from-run", source, "--reason", "bug 1", "--json", *words, **keys)


def names(result):
    return {(waiver["scope"], waiver["test"]) for waiver in result.json["added"]}


def waived_tests(result):
    return {waiver["test"] for waiver in result.json["added"]}


def native(project, *words, folder="."):
    subprocess.run(list(map(str, words)), cwd=project.root / folder, env=project.env, capture_output=True)


def sources_of_run(project, *words):
    """Runs the project, and returns the three forms in which its failures can be named."""
    report = project.run("--disable-fail-fast", "--junit", project.scratch / "run.xml", *words, code=1)
    return ["last", project.write(project.scratch / "run.json", report.out), project.scratch / "run.xml"]


@pytest.mark.parametrize("entries", [["*"], ["acc"], ["acc/v1.2/test_m.py"], sorted(FAILING)])
@pytest.mark.parametrize("words", [[], ["--rootdir=.."], ["--rootdir=acc"], ["--junit-prefix=nightly"]])
def test_the_failures_in_pytests_report_are_waived(project, entries, words):
    if entries == ["*"] and words == ["--rootdir=acc"]:
        entries = ["*", "acc"]  # without a listed folder, nothing says where the report's paths start
    project.use_pytest()
    project.write("tests/acc/v1.2/test_m.py", SUITE)
    project.stage("CPU-X", *entries)
    report = project.scratch / "night.xml"
    native(project, PYTHON, "-m", "pytest", f"--junitxml={report}", *words, folder="tests")
    result = add(project, report)
    assert waived_tests(result) == FAILING and result.err == ""
    project.run()


def test_a_checkout_without_the_tests_can_waive_them_too(project):
    project.use_pytest()
    project.write(project.scratch / "acc/test_m.py", SUITE)
    project.stage("CPU-X", "acc")
    native(project, PYTHON, "-m", "pytest", "acc", "--junitxml=night.xml", folder=project.scratch)
    expected = {name.replace("v1.2/", "") for name in FAILING}
    assert waived_tests(add(project, project.scratch / "night.xml")) == expected


def test_a_file_that_cannot_be_imported_is_waived_with_its_listed_tests(project):
    project.use_pytest()
    project.write("tests/test_a.py", "import no_such_module")
    project.write("tests/unit/test_b.py", "import no_such_module")
    project.stage("CPU-X", "test_a.py::test_one", "unit")
    native(project, PYTHON, "-m", "pytest", "--junitxml", project.scratch / "night.xml", folder="tests")
    assert waived_tests(add(project, project.scratch / "night.xml")) == {"test_a.py::test_one", "unit/test_b.py"}
    project.run()


def test_each_group_of_failures_gets_its_own_bug(project):
    project.use_pytest()
    project.write("tests/acc/v1.2/test_m.py", SUITE)
    project.stage("CPU-X", "*")
    native(project, PYTHON, "-m", "pytest", "--junitxml", project.scratch / "night.xml", folder="tests")
    memory = {"acc/v1.2/test_m.py::test_memory"}
    for source in [*sources_of_run(project), project.scratch / "night.xml"]:
        assert waived_tests(add(project, source, "--error", "OUT OF MEMORY", "--dry-run")) == memory
        assert waived_tests(add(project, source, "--error", "accuracy too low", "--dry-run")) == FAILING - memory
        assert waived_tests(add(project, source, "acc/v1.2/test_m.py::TestOuter", "--dry-run")) == FAILING - memory
        refused = add(project, source, "--error", "NCCL", code=4)
        assert "no failed test with that error" in refused.err and "accuracy too low" in refused.err
    assert not (project.root / WAIVES).exists()


def test_a_report_that_names_no_stage_takes_its_hardware_from_the_flag(project):
    project.use_pytest()
    project.write("tests/t.py", "def test_a(): assert False")
    for stage in ("H100-X", "DGX_B200-X", "A10-Other"):
        project.stage(stage, "t.py::test_b" if stage == "A10-Other" else "t.py::test_a")
    report = project.scratch / "night.xml"
    native(project, PYTHON, "-m", "pytest", "t.py", "--junitxml", report, folder="tests")
    assert "waived on DGX_B200, H100; --on names the hardware" in add(project, report, "--dry-run").err
    assert "no stage on A10 runs 't.py::test_a'" in add(project, report, "--on", "A10", code=2).err
    assert names(add(project, report, "--on", "B200", "--dry-run")) == {("DGX_B200", "t.py::test_a")}
    native(project, PYTHON, "-m", "pytest", "t.py", "--junitxml", report, "-ojunit_suite_name=H100-X", folder="tests")
    assert names(add(project, report)) == {("H100", "t.py::test_a")}


def test_the_failures_in_ctests_report_are_waived(project):
    project.write("CMakeLists.txt", """
        cmake_minimum_required(VERSION 3.21)
        project(sample NONE)
        enable_testing()
        add_test(NAME good COMMAND true)
        add_test(NAME gemm.fp8 COMMAND sh -c "echo accuracy too low; false")
        add_test(NAME "copy large" COMMAND sh -c "echo out of memory; false")
        add_test(NAME skips COMMAND sh -c "exit 77")
        set_tests_properties(skips PROPERTIES SKIP_RETURN_CODE 77)
    """)
    project.write(".gitignore", "build\n")
    native(project, "cmake", "-S", ".", "-B", "build")
    (project.root / "proctor.yml").unlink()
    project.proctor("init", "--ctest", "build")
    report = project.scratch / "night.xml"
    native(project, "ctest", "--output-junit", report, folder="build")
    assert waived_tests(add(project, report, "--error", "accuracy")) == {"gemm.fp8"}
    project.run(code=1)
    assert waived_tests(add(project, "last", "--dry-run")) == {"copy large"}
    assert waived_tests(add(project, report, "--error", "out of memory")) == {"copy large"}
    project.run()
    project.proctor("waive", "remove", "copy large")
    project.proctor("waive", "add", "copy large", "--reason", "r")
    project.proctor("waive", "verify", "copy large", "--repeat", "1", code=1)


def test_the_failures_in_googletests_report_are_waived(project):
    project.config(runners=[{"match": "*", "kind": "gtest"}])
    for name in ("first", "second"):
        (project.root / name).symlink_to(BUILD / "tests/gtest_sample")
    chosen = "Plain.Pass*:Plain.Skips:Small/*"
    native(project, "./second", f"--gtest_filter={chosen}", f"--gtest_output=xml:{project.scratch}/")
    report = project.write(project.scratch / "night.xml", (project.scratch / "second.xml").read_bytes())
    failed = {"./second::Plain.PassesNot", "./second::Small/Sized.IsOdd/1"}

    project.stage("CPU-X", "./first", "./second")
    assert "give the binary as TEST" in add(project, report, code=4).err
    assert waived_tests(add(project, report, "./second", "--dry-run")) == failed
    assert waived_tests(add(project, project.scratch / "second.xml", "--dry-run")) == failed
    project.stage("CPU-X", *failed, "./first::Plain.Passes")
    assert waived_tests(add(project, report, "--error", "as planned", "--dry-run")) == {"./second::Plain.PassesNot"}
    project.stage("CPU-X", "./second", env={"GTEST_FILTER": chosen})
    assert waived_tests(add(project, report)) == failed
    project.run()


def test_the_failures_in_catch2s_report_are_waived(project):
    project.config(runners=[{"match": "*", "kind": "catch2", "dir": str(BUILD)}])
    project.stage("CPU-X", "tests/catch2_sample")
    report = project.scratch / "night.xml"
    native(project, BUILD / "tests/catch2_sample", "fails,passes", "--reporter", "junit", "--out", report)
    assert waived_tests(add(project, report)) == {"tests/catch2_sample::fails"}


def test_a_waiver_covers_only_the_stages_in_which_the_test_failed(project):
    project.script("t", 'case " $* " in *" ${PROCTOR_STAGE%-[0-9]} "*) exit 1;; esac')
    entries = ["./t H100-Ray", "./t H100-Ray H100-X Any-X", "./t H100-Ray H100-X", "./t Any-X"]
    project.stage("H100-X", *entries)
    project.stage("H100-Ray", *entries, shards=2)
    project.stage("Any-X", *entries, "./t Any-X alone", gpu="*")
    project.stage("H100-Unrun-Post-Merge", entries[0])
    project.gpus(H100)
    expected = {("H100-Ray", entries[0]), ("H100", entries[1]), ("H100-Ray", entries[2]), ("H100-X", entries[2]),
                ("Any-X", entries[3]), ("H100", "./t Any-X alone")}
    stored, as_json, as_junit = sources_of_run(project)
    assert names(add(project, as_json, "--dry-run")) == expected
    assert {scope for scope, _ in names(add(project, as_junit, "--on", "H100-X", "--dry-run"))} == {"H100-X"}
    assert names(add(project, stored)) == expected
    after = project.run().json["stages"]
    for stage in after:
        for test in stage["tests"]:
            failed_here = stage["name"].removesuffix("-1").removesuffix("-2") in test["id"].split()
            assert test["outcome"] == ("waived" if failed_here else "passed")


def test_a_failure_on_other_hardware_is_not_waived(project):
    project.stage("B200-X", "false")
    project.gpus(H100)
    for source in sources_of_run(project, "--test", "false", "--any-gpu"):
        assert "failed on other hardware than B200-X has" in add(project, source, code=4).err


def test_a_failure_on_a_stage_for_any_gpu_is_waived_on_its_model(project):
    project.stage("GPU-X", "false", gpu="*")
    project.gpus(H100)
    for source in sources_of_run(project):
        assert [waiver["scope"] for waiver in add(project, source, "--dry-run").json["added"]] == ["H100"]


def test_a_test_without_a_result_is_not_waived(project):
    project.stage("CPU-X", "false")
    project.stage("B200-X", "true")
    for source in sources_of_run(project):
        assert names(add(project, source, "--dry-run")) == {("CPU", "false")}


@pytest.mark.parametrize("entry", ["*", "unit", "unit/test_odd.py"])
def test_every_command_takes_a_case_whatever_its_name_holds(project, entry):
    odd = ["a b", "x SKIP y", "a*b", "it's", 'say "hi', "a]b", "a[b", "${HOME}", "a#b", "a # b", "a,b", "-k x",
           "café", "t TIMEOUT (5)", "a\\b", "a::b", "a/b.py", "(x)"]
    project.use_pytest()
    project.write("tests/unit/test_odd.py", f"""
        import os, pytest
        @pytest.mark.parametrize("text", {odd + ["aXb"]!r})
        def test_odd(text): assert text == "aXb" or os.path.exists(os.environ["S"] + "/fixed")
    """)
    project.stage("CPU-X", entry)
    sources = sources_of_run(project)
    cases = project.proctor("show", "--json").tests[entry]["cases"]
    failed = {case["id"] for case in cases if case["outcome"] == "failed"}
    assert len(failed) == len(odd)
    native(project, PYTHON, "-m", "pytest", "--junitxml", project.scratch / "night.xml", folder="tests")
    for source in [*sources, project.scratch / "night.xml"]:
        result = add(project, source, "--dry-run")
        assert waived_tests(result) == failed and "no entry" not in result.err

    def piped(*words):
        result = project.finish(project.start("waive", *words, "-", "--json"), "\n".join(failed))
        assert result.code == 0 and "no entry" not in result.err, result
        return result.json

    assert len(piped("add", "--reason", "it's \"bug\" 1")["added"]) == len(odd)
    assert sorted(project.run().cases(entry).values()) == ["passed"] + ["waived"] * len(odd)
    assert "error" not in project.proctor("check").err
    assert len(piped("edit", "--owner", "@kernels")["edited"]) == len(odd)
    assert {waiver["test"] for waiver in piped("list")["waivers"]} == failed
    (project.scratch / "fixed").touch()
    assert {waiver["result"] for waiver in piped("verify", "--repeat", "1")["waivers"]} == {"passed"}
    assert len(piped("remove")["removed"]) == len(odd)
    assert (project.root / WAIVES).read_text() == ""


@pytest.mark.parametrize("content, message", [
    ("", "it is empty"),
    ("FAILED t.py::a", "neither JUnit XML nor a run's JSON"),
    ('<testsuite>\n<testcase name="false"><failure/></testcase>\n<testc', "damaged at line 3"),
    ("<Site/>", "CTest writes one with --output-junit"),
    ('{"stages": 3}', "not the output of 'proctor run --json'"),
])
def test_a_file_that_is_no_report_is_refused(project, content, message):
    project.stage("CPU-X", "false")
    assert message in add(project, project.write("report", content), code=2).err
    assert not (project.root / WAIVES).exists()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_report_may_be_in_any_encoding(project, encoding):
    project.stage("CPU-X", "café")
    text = '<?xml version="1.0"?>\r\n<testsuite><testcase name="café"><error/></testcase></testsuite>'
    assert waived_tests(add(project, project.write("report.xml", text.encode(encoding)))) == {"café"}
