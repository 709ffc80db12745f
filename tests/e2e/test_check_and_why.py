import re
import shlex

from harness import BUILD, ROOT

WAIVES = "waives/waives.txt"


def found(result):
    return [(finding["file"], finding["line"], finding["rule"]) for finding in result.json["findings"]]


def test_the_projects_own_files_are_clean(project):
    assert project.proctor("-C", ROOT, "check", "--strict").err == ""


def test_names_that_do_not_resolve_are_findings_but_unreadable_files_are_bad_input(project):
    project.stage("CPU-A", "true", needs=["CPU-B"])
    project.stage("CPU-B", "true", needs=["CPU-A"])
    project.write("stages/more.yml", "stages: [{name: CPU-C, list: CPU-Z}]")
    project.write(WAIVES, "gone SKIP\n")
    error = project.proctor("check", code=1).err
    assert "form a cycle" in error and "'CPU-Z', which does not exist" in error and "no list has 'gone'" in error
    project.write("test_lists/broken.yml", "version: 0.0.1\nl: [")
    assert "no list has" not in project.proctor("check", code=2).err


def test_check_fix_makes_only_the_safe_fixes(project):
    project.stage("H100-X", "t.py::a", "t.py::b", "t.py::a", "t.py::b # why", "acc/t.py::c")
    kept = "t.py::c SKIP (1)\r\nH100/gone skip\r\n"
    project.write(WAIVES, (kept + "t.py::a skip (2) # c\r\nt.py::a SKIP (2) # c\r\nsm_90/t.py::b SKIP").encode())
    assert project.proctor("check", code=1).out.endswith("--fix corrects 3.\n")
    project.proctor("check", "--fix", code=1)
    fixed = kept + "t.py::a SKIP (2) # c\r\nfull:sm90/t.py::b SKIP"
    assert (project.root / WAIVES).read_bytes() == fixed.encode()
    listed = (project.root / "test_lists/H100-X.txt").read_text()
    assert listed == "t.py::a\nt.py::b\nt.py::b # why\nacc/t.py::c\n"


def test_annotations_name_files_from_the_checkouts_top_and_escape_text(project):
    project.write("a,b/proctor.yml", "")
    project.write(f"a,b/{WAIVES}", "x%0A::stop-commands::y SKIP\n")
    project.commit()
    lines = project.proctor("-C", "a,b", "check", "--format", "github", code=1).out.splitlines()
    start = f"::error file=a%2Cb/{WAIVES},line=1,title=dead-waiver::no list has 'x%250A::stop-commands::y'"
    assert lines[1].startswith(start) and len(lines) == 3


def test_the_pre_commit_hooks_run_commands_that_fail_on_a_dead_waiver(project):
    project.stage("CPU-X", "true")
    project.write(WAIVES, "gone SKIP\n")
    entries = re.findall(r"entry: proctor (.*)", (ROOT / ".pre-commit-hooks.yaml").read_text())
    assert len(entries) == 2
    for entry in entries:
        project.proctor(*shlex.split(entry), code=1)


def test_collect_reports_entries_and_waivers_that_pytest_does_not_find(project):
    project.use_pytest("-v")
    project.write("tests/unit/test_a.py", "def test_one(): raise SystemExit\ndef test_two(): pass\n")
    project.write("tests/test_broken.py", "import absent_module\n")
    project.write("tests/test_away.py", "import pytest\npytest.importorskip('absent_module')\n")
    good = ["unit/", "unit/test_a.py::test_one", "unit -k two"]
    bad = ["unit/test_a.py::test_on", "unit -k three", "gone.py", "test_broken.py", "test_away.py::test_x"]
    project.stage("CPU-X", *good, *bad)
    project.write(WAIVES, "unit/test_a.py::test_two SKIP\nunit/test_a.py::test_tow SKIP\n")
    project.proctor("check")
    result = project.proctor("check", "--collect", "--json", code=1)
    assert [line for _, line, _ in found(result)] == [4, 5, 6, 7, 8, 2]
    findings = result.json["findings"]
    assert "did you mean 'unit/test_a.py::test_one'" in findings[0]["message"]
    assert "No module named 'absent_module'" in findings[3]["message"]
    assert findings[4]["severity"] == "warning"
    assert "did you mean 'unit/test_a.py::test_two'" in findings[5]["message"]


def test_collect_reports_unknown_catch2_and_gtest_names_and_missing_programs(project):
    folder = str(BUILD / "tests")
    project.config(runners=[{"match": f"{kind}_*", "kind": kind, "dir": folder} for kind in ("catch2", "gtest")])
    good = ["catch2_sample::passes", "gtest_sample::Plain.Passes", "true"]
    bad = ["catch2_sample::pases", "gtest_sample::Plain.Pases", "gtest_unbuilt::A.B", "./absent", "absent x"]
    project.stage("CPU-X", *good, *bad)
    result = project.proctor("check", "--collect", "--json", code=1)
    assert found(result) == [("test_lists/CPU-X.txt", line, "unknown-test") for line in range(4, 9)]


def test_a_folders_waiver_skips_only_the_entry_of_that_name(project):
    project.stage("H100-X", "unittest/ops", 'unittest/ops -k "fast"')
    project.write(WAIVES, "unittest/ops SKIP (r)\n")
    first, second = project.proctor("why", "unittest/ops").out.split("\n\n")
    assert f"skipped by {WAIVES}:1" in first
    assert "skipped" not in second and "this entry still runs" in second


def test_why_gives_lines_shards_exclusions_near_waivers_and_a_command(project):
    lists = """\
        version: 0.0.1
        l:
        - condition:
            terms: {backend: pytorch}
          tests:
          - echo first
          - echo "it's $x" TIMEOUT (5)
    """
    project.write("test_lists/l.yml", lists)
    stages = "stages: [{name: CPU-PyTorch, list: l, shards: 2}, {name: CPU-CPP, list: l}]"
    project.write("stages/s.yml", stages)
    project.write(WAIVES, """full:H100/echo "it's $x" SKIP\necho "it's $x" skip\n""")
    (why,) = project.proctor("why", "IT'S", "--json").json["tests"]
    assert [(line["file"], line["line"]) for line in why["lists"]] == [("test_lists/l.yml", 7)]
    assert [(stage["shards"], stage["waiver"]) for stage in why["stages"]] == [(2, None)]
    (excluded,) = why["excluded"]
    assert (excluded["stages"], excluded["line"], excluded["fact"]) == (["CPU-CPP"], 4, "backend is cpp")
    assert [waiver["applies"] for waiver in why["waivers"]] == [False, False]
    assert "scope 'H100'" in why["waivers"][0]["remark"] and "capitals" in why["waivers"][1]["remark"]
    run = project.proctor(*shlex.split(why["command"])[1:], "--json")
    assert run.verdicts == {why["stages"][0]["name"]: "passed"} and list(run.tests) == [why["id"]]
    assert len(project.proctor("why", "echo *", "--json").json["tests"]) == 2
    assert "did you mean 'echo first'" in project.proctor("why", "echo frist", code=2).err


def test_why_finds_a_test_inside_an_entry(project):
    project.stage("H100-X", "unittest/ops")
    project.write(WAIVES, "unittest/ops/t.py XFAIL (r)\n")
    text = project.proctor("why", "unittest/ops/t.py::test_a[1]").out
    assert f"runs as XFAIL by {WAIVES}:1, by way of unittest/ops" in text
