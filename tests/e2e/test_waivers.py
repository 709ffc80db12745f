"""waive add, remove, list, audit and verify."""

import shlex

import pytest

from harness import H100

WAIVES = "waives/waives.txt"


@pytest.fixture
def listed(project):
    project.stage("H100-X", "t.py::a", "t.py::a_long", "t.py::b[1]", "t.py::b[2] TIMEOUT (5)")
    project.stage("B200-X-Post-Merge", "t.py::a", "u.py::c")
    return project


def waived(project):
    return (project.root / WAIVES).read_text()


def test_add_creates_the_file_and_the_plan_applies_the_waiver(listed):
    words = ["--reason", "PR #7 (hang)\nt.py::b[1] SKIP", "--owner", "@ana", "--expires", "2999-03-01"]
    added = listed.proctor("waive", "add", "t.py::a", "--on", "H100", "--xfail", *words)
    assert added.out.endswith("t.py::a runs as XFAIL in H100-X\n")
    assert len(waived(listed).splitlines()) == 1
    tests = listed.proctor("plan", "--json").tests
    assert [name for name, test in tests.items() if test["waiver"]] == ["t.py::a"]
    (waiver,) = listed.proctor("waive", "list", "--json").json["waivers"]
    assert waiver["reason"] == "PR #7 (hang) t.py::b[1] SKIP"
    assert (waiver["scope"], waiver["owner"], waiver["expires"]) == ("H100", "@ana", "2999-03-01")
    assert listed.proctor("check").err == ""


def test_a_pattern_is_expanded_and_skips_what_is_already_waived(listed):
    listed.write(WAIVES, "t.py::b[1] SKIP (old)\nu.py::c SKIP (old)\n")
    assert "already waived" in listed.proctor("waive", "add", "t.py::b*", "--reason", "new").err
    assert waived(listed) == "t.py::b[1] SKIP (old)\nt.py::b[2] SKIP (new)\nu.py::c SKIP (old)\n"


@pytest.mark.parametrize(
    "words, message",
    [
        (["add", "t.py::a_lng", "--reason", "r"], "did you mean 't.py::a_long'"),
        (["add", "u.py::c", "--reason", "r"], "waives/waives.txt:1: error: already waived"),
        (["add", "t.py::a"], "needs --reason"),
        (["add", "t.py::a", "--reason", " "], "empty"),
        (["add", "t.py::a", "--reason", "r", "--on", "sm_80"], "--on: no stage has"),
        (["add", "t.py::a", "--reason", "r", "--on", "H100\nu.py::c"], "--on: no stage has"),
        (["add", "t.py::a", "--reason", "r", "--expires", "01/02/2030"], "YYYY-MM-DD"),
        (["add", "t.py::a", "--reason", "r", "--xfail", "--unstable"], "contradicts"),
        (["add", "--from-run", "last", "--reason", "r"], "no run is stored"),
        (["remove"], "name a test"),
        (["remove", "u.py::d"], "did you mean 'u.py::c'"),
        (["remove", "u.py::c", "--on", "H100"], "line 1 (no scope)"),
        (["remove", "--bug", "12"], "mentions '12'"),
    ],
)
def test_a_refusal_changes_nothing(listed, words, message):
    listed.write(WAIVES, "u.py::c SKIP (bug 123)\n")
    assert message in listed.proctor("waive", *words, code=2).err
    assert waived(listed) == "u.py::c SKIP (bug 123)\n"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_editing_keeps_every_other_byte(listed, encoding):
    text = "# café\r\n\r\nt.py::a\tSKIP (1)  \r\nu.py::c SKIP (2)"
    path = listed.write(WAIVES, text.encode(encoding))
    path.chmod(0o640)
    listed.proctor("waive", "add", "t.py::b[1]", "--reason", "3", "--dry-run")
    listed.proctor("waive", "remove", "*", "--dry-run")
    assert path.read_bytes() == text.encode(encoding)
    listed.proctor("waive", "add", "t.py::b[1]", "--reason", "3")
    assert path.read_bytes() == text.replace("u.py", "t.py::b[1] SKIP (3)\r\nu.py").encode(encoding)
    listed.proctor("waive", "remove", "t.py::b[1]")
    assert path.read_bytes() == text.encode(encoding)
    assert path.stat().st_mode & 0o777 == 0o640


def test_edits_at_the_same_time_lose_nothing(project):
    names = [f"t{number:02}" for number in range(24)]
    project.stage("CPU-X", *names)
    project.write(WAIVES, "".join(f"{name} SKIP (r)\n" for name in names[::2]))
    started = [project.start("waive", "add", name, "--reason", "r") for name in names[1::2]]
    started += [project.start("waive", "remove", name) for name in names[::2]]
    assert [project.finish(process).code for process in started] == [0] * 24
    assert waived(project) == "".join(f"{name} SKIP (r)\n" for name in names[1::2])
    assert [path.name for path in (project.root / "waives").iterdir()] == ["waives.txt"]


def test_a_removal_says_what_is_still_waived_and_how_to_run_the_test(listed):
    listed.write(WAIVES, "t.py::a SKIP (bug 1)\nu.py::c SKIP (bug 11)\nt.py::a SKIP (bug 2)\n")
    first = listed.proctor("waive", "remove", "--bug", "bug 1").out
    assert "t.py::a is still waived by line 2" in first and "/bot" not in first
    last = listed.proctor("waive", "remove", "t.py::a", "--json").json
    assert last["bot_command"] == '/bot run --stage-list "H100-X,B200-X-Post-Merge" --test t.py::a'
    plan = listed.proctor("plan", "--json", *shlex.split(last["command"])[2:]).json
    assert [[test["id"] for test in stage["tests"]] for stage in plan["stages"]] == [["t.py::a"]] * 2


def test_a_removal_names_a_broader_line(project):
    project.stage("H100-X", "unittest/ops")
    project.write(WAIVES, "unittest/ops/t.py SKIP (1)\nunittest/ops/t.py::test_a SKIP (2)\n")
    assert "still waived by line 1" in project.proctor("waive", "remove", "unittest/ops/t.py::test_a").out


def test_a_runs_failures_are_waived_where_they_failed(project):
    project.script("picky", 'test "$PROCTOR_STAGE" = CPU-X')
    for stage, keys in [("CPU-X", {}), ("DGX_H100-X", {}), ("Any-X", {"gpu": "*"})]:
        project.stage(stage, "./picky", "true", **keys)
    project.gpus(H100)
    project.run("--disable-fail-fast", code=1)
    project.proctor("waive", "add", "--from-run", "last", "--reason", "bug 9")
    assert waived(project) == "full:DGX_H100/./picky SKIP (bug 9)\nfull:H100/./picky SKIP (bug 9)\n"
    project.run()
    refused = project.proctor("waive", "add", "--from-run", "last", "--reason", "r", code=4)
    assert "the last run has no failed test to waive" in refused.err


def test_inner_cases_are_waived_alone_and_verified_within_their_entry(project):
    project.use_pytest()
    source = """
        import os
        def test_good(): print("ran", file=open(os.environ["S"] + "/good", "a"))
        def test_bad(): assert os.path.exists(os.environ["S"] + "/fixed")
    """
    project.write("tests/unit/test_a.py", source)
    project.stage("CPU-X", "unit", "unit -k good")
    project.run(code=1)
    project.proctor("waive", "add", "--from-run", "1", "--reason", "r")
    assert waived(project) == "full:CPU/unit/test_a.py::test_bad SKIP (r)\n"
    project.proctor("waive", "verify", "--repeat", "1", "--remove", code=1)
    (project.scratch / "fixed").touch()
    project.proctor("waive", "verify", "--repeat", "2", "--remove")
    assert waived(project) == ""
    assert len(project.noted("good")) == 2 * (1 + 1 + 2)  # both entries hold it, in every run and repeat


def test_verify_removes_only_what_passed_every_time_everywhere(project):
    project.script("note", 'echo "$PROCTOR_STAGE" >> "$S/$1"')
    project.script("flaky", 'echo >> "$S/flaky"; test "$(wc -l < "$S/flaky")" != 2')
    project.script("skips", "exit 77")
    project.stage("CPU-Build", run=["./note", "built"])
    entries = ["./note fine", "./note wide", "./note other", "./flaky", "./skips"]
    project.stage("H100-X-Post-Merge", *entries, needs=["CPU-Build"], parallel=False)
    project.stage("B200-X", "./note fine", "./note wide")
    kept = "./note wide SKIP (2)\n./flaky XFAIL (3)\n./skips SKIP (4)\ngone SKIP (5)\n"
    project.write(WAIVES, "full:H100/./note fine SKIP (1)\n" + kept)
    project.gpus(H100)
    project.proctor("waive", "verify", "./note wide", "--repeat", "1", "--remove", code=3)
    report = project.proctor("waive", "verify", "--repeat", "3", "--remove", "--json", code=1).json
    results = [waiver["result"] for waiver in report["waivers"]]
    assert results == ["passed", "unproven", "failed", "unproven", "unproven"]
    assert "needs 1 x B200" in report["waivers"][1]["stages"][1]["detail"]
    assert waived(project) == kept
    assert len(project.noted("fine")) == 3 and project.noted("built") and not project.noted("other")


def test_verify_keeps_a_waiver_of_which_a_case_only_skipped(project):
    project.use_pytest()
    project.write("tests/t.py", "import pytest\ndef test_a(): pass\ndef test_b(): pytest.skip('needs 8 GPUs')")
    project.stage("CPU-X", "t.py")
    project.write(WAIVES, "t.py SKIP (1)\n")
    result = project.proctor("waive", "verify", "--repeat", "1", "--remove", code=3)
    assert "needs 8 GPUs" in result.out and waived(project) == "t.py SKIP (1)\n"


def test_verify_needs_the_architecture_that_the_line_names(project):
    project.stage("Any-X", "true", gpu="*")
    project.write(WAIVES, "full:sm100/true SKIP (1)\nfull:sm90/true SKIP (2)\n")
    project.gpus(H100)
    project.proctor("waive", "verify", "--remove", code=3)
    assert waived(project) == "full:sm100/true SKIP (1)\n"


def commit_on(project, day):
    project.env["GIT_AUTHOR_DATE"] = project.env["GIT_COMMITTER_DATE"] = f"{day}T12:00:00Z"
    project.commit()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_waivers_age_is_kept_across_moves_and_rewording(listed, encoding):
    for day, text in [
        ("2020-01-01", "u.py::c SKIP (1)\nt.py::a SKIP (1)\nt.py::b[2] SKIP (1)\n"),
        ("2021-01-01", "u.py::c SKIP (1)\n"),
        ("2022-01-01", "t.py::a SKIP (1)\nu.py::c SKIP (reworded)\n"),
    ]:
        listed.write(WAIVES, text.encode(encoding))
        commit_on(listed, day)
    listed.write(WAIVES, (text + "t.py::b[1] SKIP (1)\nt.py::b[2] SKIP (1)\n").encode(encoding))
    waivers = listed.proctor("waive", "list", "--json").json["waivers"]
    assert [w["added"] and w["added"]["date"] for w in waivers] == ["2022-01-01", "2020-01-01", None, None]
    assert waivers[1]["age_days"] - waivers[0]["age_days"] == 731
    older = listed.proctor("waive", "list", "--older-than", waivers[0]["age_days"] + 5).out
    assert "u.py::c" in older and "t.py::a" not in older


def test_list_filters_by_name_scope_bug_owner_marker_expiry_and_stage(listed):
    text = """\
        full:H100/t.py::a SKIP (bug 1) # owner=@ana
        t.py::b[1] XFAIL (bug 12) # expires=2001-01-01
        u.py::c SKIP (bug 1)
    """
    listed.write(WAIVES, text)
    for words, lines in [
        (["t.py::*"], [1, 2]),
        (["u.py"], [3]),
        (["--on", "H100"], [1]),
        (["--unscoped"], [2, 3]),
        (["--bug", "1"], [1, 3]),
        (["--owner", "ana"], [1]),
        (["--owner", "@ANA"], [1]),
        (["--marker", "xfail"], [2]),
        (["--expired"], [2]),
        (["--stage", "B200*"], [3]),
    ]:
        assert [w["line"] for w in listed.proctor("waive", "list", "--json", *words).json["waivers"]] == lines


def test_an_expired_waiver_fails_the_audit_but_not_a_run(project):
    project.stage("CPU-X", "false", "a", "b", "true")
    project.write(WAIVES, "a SKIP\nb SKIP (flaky)\nfalse SKIP (bug 7)\n")
    commit_on(project, "2020-01-01")
    project.proctor("waive", "audit")
    project.proctor("waive", "audit", "--strict", code=1)
    project.write(WAIVES, "a SKIP\nb SKIP (flaky)\nfalse SKIP (bug 7) # expires=2020-06-01\n")
    findings = project.proctor("waive", "audit", "--json", code=1).json["findings"]
    expected = [(1, "old"), (1, "no-reason"), (2, "old"), (2, "no-bug"), (3, "expired"), (3, "old")]
    assert [(finding["line"], finding["rule"]) for finding in findings] == expected
    assert project.run().outcomes["false"] == "waived"
    project.proctor("check")
