"""Adding several waivers, editing them, clearing them out, and lifting one on some hardware."""

import shlex

import pytest

from harness import H100

WAIVES = "waives/waives.txt"


@pytest.fixture
def listed(project):
    project.use_pytest()
    project.stage("H100-X", "t.py::a[1]", "t.py::a[2]", "t.py::a_long", "t.py::b")
    project.stage("H100-Ray-Post-Merge", "t.py::b")
    project.stage("DGX_B200-X", "t.py::b", "t.py::c", shards=2)
    project.stage("A10-X", "t.py::b")
    return project


def waived(project):
    return (project.root / WAIVES).read_text()


def skipping_stages(project, test):
    stages = project.proctor("plan", "--post-merge", "--json").json["stages"]
    return {stage["name"] for stage in stages for one in stage["tests"] if one["id"] == test and one["waiver"]}


def test_several_tests_come_from_arguments_and_from_standard_input(listed):
    process = listed.start("waive", "add", "tests/t.py::a", "-", "--reason", "r")
    assert listed.finish(process, "\ufeff# tonight\r\nt.py::c\r\n\r\n  t.py::b TIMEOUT (5)\nt.py::c").code == 0
    assert waived(listed) == "".join(f"t.py::{name} SKIP (r)\n" for name in ("a[1]", "a[2]", "b", "c"))
    listed.proctor("waive", "remove", "t.py::a", "t.py::c")
    assert waived(listed) == "t.py::b SKIP (r)\n"


@pytest.mark.parametrize("command", [["add", "--reason", "r"], ["remove"], ["edit", "--xfail"], ["verify"]])
def test_an_empty_pipe_never_means_every_test(listed, command):
    listed.write(WAIVES, "t.py::b SKIP (r)\n")
    assert "standard input names no test" in listed.proctor("waive", *command, "-", code=4).err
    assert waived(listed) == "t.py::b SKIP (r)\n"


@pytest.mark.parametrize("words, message", [
    (["add", "t.py::b", "t.py::nope", "--reason", "r"], "matches 't.py::nope'"),
    (["add", "t.py::b", "--on", "DGX_B2OO", "--reason", "r"], "did you mean 'DGX_B200'"),
    (["add", "t.py::b", "--on", "H200", "--reason", "r"], "no stage has the name, GPU type or architecture 'H200'"),
    (["add", "t.py::b", "--on", "H100_NVL", "--reason", "r"], "no stage on H100_NVL runs"),
    (["add", "t.py::a", "--on", "A10", "--reason", "r"], "no stage on A10 runs 't.py::a[1]'; it runs in H100-X"),
    (["add", "t.py::c", "--on", "B200", "--reason", "r"], "already waived by this line: t.py::c SKIP (bug 1)"),
    (["add", "t.py::b", "--error", "x", "--reason", "r"], "needs --from-run"),
    (["remove", "t.py::c", "t.py::b"], "no waiver matches 't.py::b'"),
    (["remove", "t.py::c", "--on", "H10"], "did you mean"),
    (["edit", "t.py::c"], "say what to change"),
    (["edit", "--xfail"], "name a test"),
    (["edit", "t.py::c", "--skip", "--xfail"], "--skip contradicts --xfail"),
    (["edit", "t.py::c", "--owner", "two words"], "an owner is one word"),
    (["verify", "--gpu-type", "B200"], "did you mean 'DGX_B200'"),
    (["verify", "--stage-list", "H10-X"], "did you mean"),
])
def test_a_command_that_would_do_nothing_is_refused(listed, words, message):
    listed.write(WAIVES, "t.py::c SKIP (bug 1)\n")
    assert message in listed.proctor("waive", *words, code=2).err
    assert waived(listed) == "t.py::c SKIP (bug 1)\n"


@pytest.mark.parametrize("typed, scope", [("B200", "DGX_B200"), ("dgx_b200", "DGX_B200"), ("sm_100", "sm100"),
                                          ("DGX_B200-X", "DGX_B200-X")])
def test_hardware_is_written_as_the_stages_spell_it(listed, typed, scope):
    assert listed.proctor("waive", "add", "t.py", "--on", typed, "--reason", "r").err == ""
    assert waived(listed) == f"full:{scope}/t.py::b SKIP (r)\nfull:{scope}/t.py::c SKIP (r)\n"
    assert len(skipping_stages(listed, "t.py::c")) == 1
    listed.proctor("waive", "remove", "t.py", "--on", "B200")
    assert waived(listed) == ""


def test_a_list_without_a_stage_may_be_waived_on_any_known_model(listed):
    listed.write("test_lists/qa.txt", "qa.py::a\n")
    listed.proctor("waive", "add", "qa.py::a", "--on", "H20", "--reason", "r")
    listed.proctor("waive", "add", "t.py::b", "--on", "H20", "--reason", "r", code=2)
    assert waived(listed) == "full:H20/qa.py::a SKIP (r)\n"


def test_an_edit_changes_only_what_is_asked_and_keeps_the_line_in_place(listed):
    lines = ["t.py::c SKIP (bug 1) # ask first owner=@a expires=2001-01-01", "# note", "t.py::b  XFAIL"]
    listed.write(WAIVES, "\r\n".join(lines).encode())
    listed.proctor("waive", "edit", "t.py::c", "--unstable", "--reason", "PR #2", "--dry-run")
    assert waived(listed) == "\n".join(lines)
    result = listed.proctor("waive", "edit", "t.py::c", "--unstable", "--reason", "PR #2")
    assert "t.py::c starts running as UNSTABLE in DGX_B200-X" in result.out
    listed.proctor("waive", "edit", "--expired", "--expires", "2999-01-01", "--owner", "none")
    listed.proctor("waive", "edit", "t.py::b", "--owner", "@b")
    assert "already say that" in listed.proctor("waive", "edit", "t.py::b", "--xfail").out
    assert (listed.root / WAIVES).read_bytes().decode().split("\r\n") == [
        't.py::c UNSTABLE (PR 2) # ask first expires=2999-01-01 reason="PR #2"', "# note", "t.py::b  XFAIL # owner=@b"]


@pytest.mark.parametrize("words, gone", [
    (["--expired"], [1]),
    (["--dead"], [3, 6]),
    (["--expired", "--dead"], [1, 3, 6]),
    (["--bug", "1", "--bug", "2"], [1, 2]),
    (["--bug", "2,3"], [2, 3]),
    (["--bug", "2", "--bug", "99"], [2]),
    (["--bug", "1", "--bug", "2", "--expired"], [1]),
])
def test_removal_takes_expired_and_dead_lines_and_several_bugs(listed, words, gone):
    lines = ["t.py::a[1] SKIP (bug 1) # expires=2001-01-01\n", "t.py::a[2] SKIP (bug 2) # expires=2999-01-01\n",
             "t.py::gone SKIP (bug 3)\n", "t.py::b TIMEOUT (5) SKIP (bug 4)\n", "full:H20/t.py::c SKIP (bug 5)\n",
             "t.py::a_long\n"]
    listed.write(WAIVES, "".join(lines))
    listed.proctor("waive", "remove", *words)
    assert waived(listed) == "".join(line for number, line in enumerate(lines, 1) if number not in gone)


def test_nothing_expired_is_no_error(listed):
    listed.write(WAIVES, "t.py::b SKIP (r)\n")
    assert listed.proctor("waive", "remove", "--expired", "--dead", "--json").json["removed"] == []


@pytest.mark.parametrize("line, on, rest", [
    ("t.py::b", "H100", ["A10", "DGX_B200"]),
    ("t.py::b", "B200,A10", ["H100"]),
    ("t.py::b", "H100-X", ["A10", "DGX_B200", "H100-Ray-Post-Merge"]),
    ("t.py::b", "sm90,sm100,sm86", []),
    ("full:H100/t.py::b", "H100-X", ["H100-Ray-Post-Merge"]),
    ("full:H100-X/t.py::b", "H100", []),
])
def test_a_waiver_is_lifted_on_some_hardware_and_stays_on_the_rest(listed, line, on, rest):
    tail = " SKIP (bug 4) # ask first owner=@a\n"
    listed.write(WAIVES, line + tail + "t.py::c SKIP (r)\n")
    before = skipping_stages(listed, "t.py::b")
    result = listed.proctor("waive", "remove", "--bug", "4", "--on", on, "--json").json
    assert waived(listed) == "".join(f"full:{scope}/t.py::b{tail}" for scope in rest) + "t.py::c SKIP (r)\n"
    assert skipping_stages(listed, "t.py::b") == before - set(result["stages"])
    assert len(result["added"]) == len(rest) and listed.proctor("check", "--strict").err == ""


def test_a_waiver_is_lifted_on_one_model_in_a_stage_for_any_gpu(project):
    project.stage("Any-X", "true", gpu="*")
    project.write(WAIVES, "true SKIP (bug 4)\n")
    project.proctor("waive", "remove", "true", "--on", "H100")
    assert waived(project) == "true SKIP (bug 4)\nfull:H100/true\n"
    project.proctor("check", "--strict")
    project.proctor("waive", "remove", "true", "--on", "H100", code=2)
    for device, outcome in [(H100, "passed"), ("NVIDIA H200", "waived")]:
        project.gpus(device)
        assert project.run().outcomes == {"true": outcome}
    project.proctor("waive", "remove", "--bug", "4")
    assert waived(project) == ""


def test_the_proof_of_a_removal_selects_only_the_test(project):
    project.use_pytest()
    project.stage("H100-X", "unit", "t.py::a[x, y]", "t.py::b")
    project.write(WAIVES, "t.py::a[x, y] SKIP (bug 1)\nunit/test_u.py::test_c SKIP (bug 1)\n")
    result = project.proctor("waive", "remove", "--bug", "1", "--json").json
    for command in (result["bot_command"], result["command"]):
        planned = project.proctor("plan", "--json", *shlex.split(command)[2:]).tests
        assert set(planned) == {"t.py::a[x, y]", "unit/test_u.py::test_c"}


def test_a_verification_can_be_kept_to_some_stages_and_then_proves_only_those(project):
    project.script("note", 'echo "$PROCTOR_STAGE $1" >> "$S/ran"; echo "hello from $1"')
    project.stage("H100-X", "./note both", "./note one")
    project.stage("CPU-X", "./note both", "./note cpu")
    project.stage("B200-X", "./note far")
    project.write(WAIVES, "".join(f"./note {name} SKIP (r)\n" for name in ("both", "cpu", "far", "one")))
    project.gpus(H100)
    for flags in (["--gpu-type", "H100"], ["--stage-list", "H100-*"], ["--exclude-stage", "CPU-X,B200-X"]):
        report = project.proctor("waive", "verify", "--repeat", 1, "--json", *flags, code=3).json
        results = {waiver["test"]: waiver["result"] for waiver in report["waivers"]}
        assert results == {"./note both": "unproven", "./note one": "passed"}
        assert report["waivers"][0]["stages"][1]["detail"] == f"is left out by {flags[0]}"
    assert set(project.noted("ran")) == {"H100-X both", "H100-X one"}
    result = project.proctor("waive", "verify", "--here", "--exclude-test", "*cpu", "--detailed-log", "--remove",
                             "--junit", "verified.xml")
    assert 'tests="3" failures="0"' in (project.root / "verified.xml").read_text()
    assert "hello from one" in result.err
    assert waived(project) == "./note cpu SKIP (r)\n./note far SKIP (r)\n"
