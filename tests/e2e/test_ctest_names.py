"""Selecting and waiving single tests inside a CTest entry."""

import shlex
from xml.etree import ElementTree

from cmake_project import case_outcomes, noted_test, overlaps, use_ctest
from test_ctest import starts, with_fixture

ODD_NAMES = ["a", "a::b", "a[1]", "a*", "*", "-L a", "sum, mean", "issue #7", "it's \"so\"", "may SKIP (x)", "${x} ü",
             "a TIMEOUT (1)", "full:x/y", "open [", "dir/t.py::x"]


def test_any_name_can_be_selected_and_waived_alone(project):
    lines = "".join(f"add_test([==[{name}]==] false)\n" for name in ODD_NAMES)
    project.write("build/CTestTestfile.cmake", lines + "subdirs(sub)\n")
    project.write("build/sub/CTestTestfile.cmake", "add_test(a false)\n")
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-A", "*")
    ids = list(case_outcomes(project.run("-j1", "--junit", project.scratch / "junit.xml", code=1)))
    assert len(ids) == len(ODD_NAMES) + 1
    assert [shlex.split(id)[0] if id.startswith("'") else id for id in ids[:-1]] == ODD_NAMES
    assert [case.get("name") for case in ElementTree.parse(project.scratch / "junit.xml").iter("testcase")] == ids
    for id in ids[1:]:
        assert case_outcomes(project.run(f"--test={id}", code=1)) == {id: "failed"}
    for id in ids[::2]:
        project.proctor("waive", "add", "--xfail", "--reason", "bug 1", id)
    assert case_outcomes(project.run(code=1)) == {id: "failed" if n % 2 else "xfailed" for n, id in enumerate(ids)}
    project.proctor("waive", "add", "--from-run", "last", "--reason", "bug 2")
    assert set(case_outcomes(project.run()).values()) == {"xfailed", "waived"}
    project.proctor("check", "--collect")


def test_a_waiver_does_not_reach_a_selected_test_whose_name_extends_it(project):
    project.write("build/CTestTestfile.cmake", "add_test(a false)\nadd_test(a[1] false)\nadd_test(a::b false)\n")
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-A", "*")
    project.write("waives/waives.txt", "a SKIP (bug 1)\n")
    for name in ("a[1]", "a::b"):
        assert project.run("--test", name, code=1).outcomes == {name: "failed"}
        assert "bug 1" not in project.proctor("why", name).out


def test_waive_says_that_a_name_is_no_pattern_and_proves_one_test(project):
    use_ctest(project, noted_test("gemm_f8"), noted_test("gemm_f16"))
    project.stage("CPU-A", "*")
    assert "is no pattern" in project.proctor("waive", "add", "gemm_*", "--reason", "bug 1").err
    project.proctor("waive", "add", "gemm_f8", "--reason", "bug 1")
    assert "run --stage-list CPU-A --test gemm_f8" in project.proctor("waive", "remove", "gemm_f8").out


def test_a_selected_case_runs_only_in_the_stage_that_holds_it(project):
    use_ctest(project, noted_test("gemm.f16", LABELS="fast"), noted_test("gemm.f8", LABELS="slow"), noted_test("lost"))
    project.stage("CPU-Fast", "-L fast")
    project.stage("CPU-Slow", "-L slow")
    project.run("--test", "gemm.f8")
    project.run("--test", "gemm.*", "--stage-list", "CPU-Fast")
    only_fast = ["--stage-list", "CPU-Fast", "--test"]
    assert "no entry selects it" in project.run(*only_fast, "lost", code=1).tests["lost"]["reason"]
    assert "did you mean 'gemm.f8'" in project.run(*only_fast, "gemm.f9", code=1).tests["gemm.f9"]["reason"]
    assert starts(project) == ["gemm.f8", "gemm.f16"]


def test_repeats_share_one_fixture_and_never_overlap(project):
    use_ctest(project, *with_fixture())
    project.stage("H100-A", "*")
    project.run("--test", "a", "--repeat", 3, "--inventory", project.inventory(4))
    assert starts(project) == ["setup", "a", "a", "a", "cleanup"]
    assert not overlaps(project.noted("log"))
