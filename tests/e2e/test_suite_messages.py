"""What a run says about the cases inside a suite, and how to run them again."""

import shlex

from cmake_project import case_outcomes
from test_pytest_plugins import suite, write_tests


def repeat_words(result):
    line = next(line for line in result.out.splitlines() if line.startswith("  repeat:"))
    return shlex.split(line)[3:]


def names_in(words):
    return [name for flag, name in zip(words, words[1:]) if flag == "--test"]


def ctest_suite(project, text):
    project.write("build/CTestTestfile.cmake", text)
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-A", "*")


def test_progress_names_each_part_of_a_suite(project):
    ctest_suite(project, "add_test(good true)\nadd_test(bad false)\n")
    opening, *lines = project.proctor("run", "-j1", code=1).err.strip().splitlines()
    assert opening == "Run 1: 1 suite in 1 stage, with no GPU"
    assert [(line.split()[0], line.split()[3]) for line in lines] == [
        ("passed", "good"), ("failed", "bad"), ("failed", "*")]


def test_the_summary_shows_output_once_and_names_what_did_not_run(project):
    ctest_suite(project, """
        add_test(loud sh -c "echo boom; exit 1")
        add_test(setup false)
        add_test(user true)
        set_tests_properties(setup PROPERTIES FIXTURES_SETUP server)
        set_tests_properties(user PROPERTIES FIXTURES_REQUIRED server)
    """)
    out = project.proctor("run", code=1).out
    assert out.count("| boom") == 1
    assert any(line.startswith("not") and " user  (" in line and "setup" in line for line in out.splitlines())


def test_a_flaky_case_is_named(project):
    suite(project, "-p", "xdist.plugin", "-p", "pytest_rerunfailures", "--reruns=1")
    project.write("test_a.py", "tries = []\ndef test_ok(): pass\ndef test_shaky(): assert tries.append(1) or tries[1:]")
    project.stage("CPU-A", "*")
    out = project.proctor("run", "--summary", project.scratch / "summary.md").out
    assert "test_a.py::test_shaky  (passed on a plugin's rerun" in out
    assert "`test_a.py::test_shaky` in `CPU-A`: flaky" in (project.scratch / "summary.md").read_text()


def test_many_failures_are_repeated_without_the_rest_of_the_suite(project):
    suite(project, split="file")
    project.write("test_bad.py", "".join(f"def test_{n}(): assert False\n" for n in range(7)))
    project.write("test_good.py", "def test_good(): pass\n")
    project.stage("CPU-A", "*")
    assert names_in(repeat_words(project.proctor("run", code=1))) == ["test_bad.py"]
    names = [f"bad{n}" for n in range(7)]
    ctest_suite(project, "add_test(good true)\n" + "".join(f"add_test({name} false)\n" for name in names))
    again = project.run(*repeat_words(project.proctor("run", code=1)), code=1)
    assert case_outcomes(again) == dict.fromkeys(names, "failed")


def test_a_case_from_a_text_file_can_be_named(project):
    suite(project, addopts="--doctest-glob=*.rst", split="file")
    project.write("docs/sum.rst", ">>> 1 + 1\n3\n")
    project.write("test_a.py", "def test_a(): pass\n")
    project.stage("CPU-A", "*")
    name = "docs/sum.rst::sum.rst"
    assert project.run(*repeat_words(project.proctor("run", code=1)), code=1).outcomes == {name: "failed"}
    assert "by way of *" in project.proctor("why", name).out
    project.proctor("run", "--test", "docs/lost.rst::lost.rst", code=2)
    project.proctor("waive", "add", name, "--reason", "bug 1")
    assert project.run().cases("*") == {"sum.rst": "waived", "test_a": "passed"}


def test_a_plugin_can_fail_the_session_in_its_summary(project):
    suite(project)
    project.write("conftest.py", "def pytest_terminal_summary(): raise RuntimeError('performance has regressed')\n")
    project.write("test_a.py", "def test_a(): pass\n")
    project.stage("CPU-A", "*")
    assert "performance has regressed" in project.run(code=1).log("*")


def test_a_failure_shows_its_log_records_and_obeys_verbosity(project):
    suite(project)
    write_tests(project, "test_a.py", """
        import logging
        def test_a():
            logging.getLogger("loader").warning("no weights " + "found")
            assert list(range(100, 150)) == list(range(100, 125)) + [0] + list(range(126, 150))
    """)
    project.stage("CPU-A", "*")
    plain, verbose = (project.run(*words, code=1, CI="").log("*") for words in ([], ["--", "-vv"]))
    assert "no weights found" in plain
    assert "Full diff" in verbose
    assert "FAILED" not in verbose and "1 failed" not in verbose


def test_a_rerun_on_a_worker_of_xdist_is_flaky(project):
    suite(project, "-p", "xdist.plugin", "-p", "pytest_rerunfailures", "--reruns=1", "-n1")
    project.write("test_a.py", """
        import pytest
        tries = []
        def first(name):
            tries.append(name)
            return tries.count(name) == 1
        @pytest.fixture
        def shaky(): assert not first("setup")
        def test_call(): assert not first("call")
        def test_setup(shaky): pass
        def test_always(): assert False
    """)
    project.stage("CPU-A", "*")
    assert project.run(code=1).cases("*") == {"test_call": "flaky", "test_setup": "flaky", "test_always": "failed"}
