"""Naming tests and hardware, the flags that narrow or loosen a selection, and the advice about them."""

import json
import re
import shlex

import pytest

from cmake_project import add_test, case_outcomes, use_ctest
from harness import BUILD, H100

FAMILY = ["t.py::TestM::test_a[fp8]", "t.py::TestM::test_a[bf16]"]
ODD_IDS = ["a,b", "x[1]", "a*", "ab", "it's \"q\"", "a b", "tab\there", "#1", "a] -k b", "x] y.py", "é", "a::b", "-"]
SUITE = f"""
    import os, pytest

    def note(name):
        with open(os.environ["S"] + "/ran", "a") as file:
            print(name, file=file)

    @pytest.mark.parametrize("number", range({len(ODD_IDS)}), ids={ODD_IDS!r})
    def test_odd(number):
        note(number)
        assert os.environ.get("BROKEN") != str(number)

    def test_odd_too():
        note("too")
    """


def planned(project, *words, **keys):
    stages = project.proctor("plan", "--json", *words, **keys).json["stages"]
    return {stage["name"]: [test["id"] for test in stage["tests"]] for stage in stages}


def ran(project):
    notes = project.noted("ran")
    (project.scratch / "ran").unlink(missing_ok=True)
    return notes


def printed_command(text, label):
    return shlex.split(re.search(label + r"\s+\S*proctor (.*)", text)[1])


@pytest.fixture
def families(project):
    project.use_pytest()
    project.write("tests/t.py", "")
    project.stage("CPU-X", *FAMILY, "t.py::TestM::test_a_long[fp8]", "u.py::test_b")
    return project


@pytest.fixture
def suite(project):
    project.use_pytest()
    project.write("tests/unit/test_odd.py", SUITE)
    project.stage("CPU-X", "*")
    return project


@pytest.fixture
def hardware(project):
    project.gpus(H100)
    project.script("note", 'echo "$PROCTOR_STAGE $*" >>$S/ran; [ ! -e $S/broken ]')
    project.stage("DGX_B200-X", "./note a", "./note b")
    project.stage("GB200-X", "./note a", arch="aarch64")
    project.stage("DGX_B200-4_GPUs-X", "./note wide")
    return project


def test_every_command_takes_a_family_by_any_path(families):
    families.git("init", "..")
    (families.root / "docs").mkdir()
    for path in ["t.py", "./tests/t.py", "../tests/t.py", "project/tests/t.py", families.root / "tests/t.py"]:
        name, where = f"{path}::TestM::test_a", {"cwd": families.root / "docs"}
        assert planned(families, "--test", name, **where) == {"CPU-X": FAMILY}
        assert len(planned(families, "--exclude-test", name, **where)["CPU-X"]) == 2
        assert families.proctor("list", name, **where).out.splitlines() == FAMILY
        explained = families.proctor("why", name, "--json", **where).json["tests"]
        assert [test["id"] for test in explained] == sorted(FAMILY)


def test_why_starts_with_a_table_for_a_family(families):
    families.write("waives/waives.txt", f"{FAMILY[0]} SKIP (bug 1)")
    assert families.proctor("why", "t.py::TestM::test_a").out.splitlines()[:4] == [
        "t.py::TestM::",
        "  Stages  Hardware  Waived           Test",
        "  1       CPU                        test_a[bf16]",
        "  1       CPU       SKIP everywhere  test_a[fp8]"]


@pytest.mark.parametrize("command", ["run --test", "plan --exclude-test", "why", "list"])
def test_a_mistyped_name_gets_one_line_with_a_suggestion(families, command):
    result = families.proctor(*command.split(), "tests/t.py::TestM::tset_a", code=2)
    [line] = (result.out + result.err).splitlines()
    assert line.endswith("matches 'tests/t.py::TestM::tset_a'; did you mean 't.py::TestM::test_a'?")


def test_a_case_is_selected_whatever_characters_it_holds(suite):
    ids = [case["id"] for case in suite.run().tests["*"]["cases"]]
    ran(suite)
    for number, case in enumerate(ids[:-1]):
        suite.run("--test", case)
        assert ran(suite) == [str(number)], case
        [history] = suite.proctor("history", case, "--json").json["tests"]
        assert history["id"] == case and [result["run"] for result in history["results"]] == [number + 2, 1]
        [why] = suite.proctor("why", case, "--json").json["tests"]
        assert shlex.split(why["command"])[-1] == case


@pytest.mark.parametrize("entry", ["*", "unit", "unit/test_odd.py -k 'odd or other' --tb=short"])
@pytest.mark.parametrize("broken", ["2", "8"])
def test_the_printed_command_repeats_only_the_failed_case(suite, entry, broken):
    suite.stage("CPU-X", entry)
    words = printed_command(suite.proctor("run", code=1, BROKEN=broken).out, "repeat:")
    ran(suite)
    suite.proctor(*words, code=1, BROKEN=broken)
    assert ran(suite) == [broken]


@pytest.mark.parametrize("split", ["none", "case"])
def test_cases_are_excluded_inside_an_entry_which_then_proves_nothing(suite, split):
    config = json.loads((suite.root / "proctor.yml").read_text())
    suite.config(runners=[{**config["runners"][0], "split": split}])
    suite.write(".gitignore", "__pycache__\n.pytest_cache\n")
    suite.commit()
    result = suite.run("--exclude-test", "tests/unit/test_odd.py::test_odd", BROKEN="0")
    outcomes = sorted(case["outcome"] for case in result.tests["*"]["cases"])
    assert ran(suite) == ["too"] and outcomes == ["passed"] + ["skipped"] * (len(ODD_IDS) if split == "case" else 0)
    suite.run("--exclude-test", "unit/test_odd.py::test_odd[a*]", "--exclude-test", "*_too")
    assert set(ran(suite)) == set(map(str, range(len(ODD_IDS)))) - {"2"}
    suite.run("--reuse-test", code=1, BROKEN="2")
    assert suite.proctor("flaky", "--json").json["tests"] == []


def test_history_and_flakiness_are_kept_for_each_case(suite):
    suite.write("tests/test_bad.py", "def test_bad(): assert False")
    suite.write(".gitignore", "__pycache__\n.pytest_cache\n")
    suite.commit()
    suite.run(code=1)
    suite.run(code=1, BROKEN="0")
    case = "unit/test_odd.py::test_odd[a,b]"
    [history] = suite.proctor("history", "tests/" + case, "--json").json["tests"]
    assert [result["outcome"] for result in history["results"]] == ["failed", "passed"]
    assert len(suite.proctor("history", "unit/test_odd.py::test_odd", "--json").json["tests"]) == len(ODD_IDS)
    for words in [(), (case,), ("tests/unit",)]:
        [flaky] = suite.proctor("flaky", *words, "--json").json["tests"]
        assert (flaky["id"], flaky["failed_in"], flaky["passed_in"]) == (case, [2], [1])
    assert suite.proctor("flaky", "test_bad.py", "--json").json["tests"] == []
    assert "did you mean 'test_bad.py::test_bad'" in suite.proctor("flaky", "test_bad.py::tset_bad", code=2).err
    suite.proctor(*shlex.split(flaky["waive_commands"][0])[1:])
    assert suite.run(code=1, BROKEN="0").cases("*")["test_odd[a,b]"] == "unstable"


def test_a_flaky_entry_names_its_flaky_cases_and_pruning_forgets_them(suite):
    suite.write(".gitignore", "__pycache__\n.pytest_cache\n")
    suite.commit()
    suite.run()
    suite.run(code=1, BROKEN="0")
    assert "case:  unit/test_odd.py::test_odd[a,b] failed 1 of 2 attempts" in suite.proctor("flaky").out
    assert "unit/test_odd.py::test_odd_too\t" in suite.proctor("__complete", "run", "--test", "unit/").out
    suite.write("tests/unit/test_odd.py", "def test_new(): pass")
    suite.commit()  # only a run of a commit replaces the branch's latest results
    suite.run()
    suite.proctor("prune", "--keep", 1)
    assert suite.proctor("__complete", "why", "unit/").out == "words\nunit/test_odd.py::test_new\t\n"


def test_any_gpu_runs_each_test_once_and_is_no_evidence(hardware):
    hardware.commit()
    refused = hardware.proctor("run", "--test", "./note a", code=3)
    assert "add --any-gpu" in refused.err and ran(hardware) == []
    result = hardware.run("--any-gpu")
    assert ran(hardware) == ["DGX_B200-X a", "DGX_B200-X b"] and result.json["full"] is False
    assert hardware.proctor("history", "./note b", "--json").json["tests"][0]["results"][0]["gpu"] == H100
    assert "no listed test has passed" in hardware.proctor("durations", "update", code=4).err
    assert set(hardware.run("--any-gpu", "--reuse-test").outcomes.values()) == {"passed"}
    hardware.gpus("NVIDIA B200")
    (hardware.scratch / "broken").touch()
    assert set(hardware.run("--gpu-type", "DGX_B200", "--reuse-test", code=1).outcomes.values()) == {"failed"}
    assert hardware.proctor("flaky", "--json").json["tests"] == []


def test_a_flake_on_other_hardware_proposes_no_waiver(hardware):
    hardware.commit()
    hardware.run("--test", "./note b", "--any-gpu")
    (hardware.scratch / "broken").touch()
    hardware.run("--test", "./note b", "--any-gpu", code=1)
    [flaky] = hardware.proctor("flaky", "--json").json["tests"]
    assert flaky["waive_commands"] == []
    assert f"it flaked on {H100}, and DGX_B200-X runs on DGX_B200" in hardware.proctor("flaky").out


def test_any_gpu_keeps_the_number_of_gpus_and_takes_the_floors_of_the_device(hardware):
    assert hardware.run("--any-gpu", "--test", "./note wide", code=3).outcomes == {"./note wide": "not_run"}
    hardware.run("--any-gpu", "--stage-list", "GB200-X")
    for gpu, code in [("B200", 0), ("H100", 1), ("sm90", 1)]:
        hardware.config(floors=[{"test": "*", "metric": "speed", "gpu": gpu, "min": 1}])
        hardware.run("--any-gpu", code=code)


def test_any_gpu_prefers_the_stage_that_is_meant_for_this_machine(hardware):
    hardware.stage("H100-X", "./note a")
    assert planned(hardware, "--any-gpu") == {"DGX_B200-X": ["./note b"], "H100-X": ["./note a"]}


def test_why_prints_a_command_that_works_here_for_a_waived_test_of_other_hardware(hardware):
    hardware.write("waives/waives.txt", "full:DGX_B200/./note b SKIP (bug 1)")
    assert "add --ignore-waivers to run it" in hardware.proctor("run", "--test", "./note b", "--any-gpu").err
    (hardware.scratch / "broken").touch()
    failed = hardware.proctor(*printed_command(hardware.proctor("why", "./note b").out, "Run it"), code=1)
    hardware.proctor(*printed_command(failed.out, "repeat:"), code=1)
    assert ran(hardware) == ["DGX_B200-X b"] * 2
    assert "Not here: DGX_B200-4_GPUs-X needs 4 x DGX_B200" in hardware.proctor("why", "./note wide").out


def test_ignored_waivers_run_their_cases_and_only_failures_count_for_reuse(suite):
    suite.write("waives/waives.txt", "unit/test_odd.py::test_odd_too SKIP (bug 1)")
    suite.write(".gitignore", "__pycache__\n.pytest_cache\n")
    suite.commit()
    assert suite.run("--ignore-waivers").cases("*")["test_odd_too"] == "passed"
    assert suite.run("--reuse-test").cases("*")["test_odd_too"] == "waived"
    assert suite.run("--reuse-test").outcomes == {"*": "reused"}
    suite.run("--ignore-waivers", code=1, BROKEN="0")
    assert suite.run("--reuse-test").outcomes == {"*": "passed"}


def test_advice_names_the_flag_that_would_select_a_stage(hardware):
    hardware.stage("H100-Post-Merge", "./note late")
    assert "did you mean 'DGX_B200'?" in hardware.proctor("plan", "--gpu-type", "B200", code=2).err
    assert "--post-merge would select H100-Post-Merge" in hardware.proctor("run", "--gpu-type", "h100", code=4).err
    outside = hardware.proctor("run", "--gpu-type", "DGX_B200", "--test", "./note wide", code=2).err
    assert outside.endswith("it is in DGX_B200-4_GPUs-X; add --add-multi-gpu-test\n")
    here = hardware.proctor("run", "--here", code=4).err
    assert "With --post-merge, this machine could also serve H100-Post-Merge" in here and "With --any-gpu" in here


def test_an_excluded_stage_is_left_out_unless_another_needs_it(project):
    project.stage("CPU-Build", run=["true"])
    project.stage("CPU-A", "true", needs=["CPU-Build"])
    project.stage("CPU-B", "true", "false", shards=2)
    assert list(planned(project, "--exclude-stage", "CPU-B")) == ["CPU-Build", "CPU-A"]
    shown = project.proctor("plan", "--exclude-stage", "*Build,CPU-B-1").out
    assert "CPU-Build runs in spite of --exclude-stage" in shown and "partial run (--exclude-stage)" in shown
    assert "nothing is left after the exclusions" in project.proctor("run", "--exclude-stage", "*", code=4).err
    assert "did you mean" in project.proctor("plan", "--exclude-stage", "CPU-Biuld", code=2).err


def test_the_jobs_of_a_matrix_run_what_was_planned(families):
    families.stage("CPU-Y", "v.py -m slow", "w.py")
    for words in [("--test", "tests/t.py::TestM::test_a", "--test", "u.py*", "--test", "v.py::test_c"),
                  ("--exclude-test", "t.py::TestM::test_a", "--exclude-test", "w*")]:
        jobs = families.proctor("plan", "--format", "github-matrix", *words).json["include"]
        arguments = [[word for word in job["arguments"][1:] if not word.startswith("--matrix")] for job in jobs]
        assert {stage: tests for one in arguments for stage, tests in planned(families, *one).items()} == planned(
            families, *words)


def test_stages_are_filtered_by_name_type_and_machine(hardware):
    def listed(*words):
        return [stage["name"] for stage in hardware.proctor("stages", "--json", *words).json["stages"]]

    assert listed("GB*") == listed("GB2") == listed("--gpu-type", "gb200") == ["GB200-X"]
    assert listed("*-X", "--here", "--inventory", hardware.inventory(2, "NVIDIA B200")) == ["DGX_B200-X"]
    assert "can serve none" in hardware.proctor("stages", "--here", code=4).err
    assert "did you mean 'DGX_B200'?" in hardware.proctor("stages", "--gpu-type", "B200", code=2).err


def test_the_bot_leaves_out_stages_and_tests_and_sets_no_status(project, bot):
    project.stage("CPU-One", "./note a", "./note b", "./note waived")
    project.stage("CPU-Two", "./note c")
    project.write("waives/waives.txt", "./note waived SKIP (bug 1)\n")
    reply = bot.open().say("/bot run --exclude-stage *Two --exclude-test 'note b' --ignore-waivers")
    assert "Run 1 passed" in reply and sorted(project.noted("ran")) == ["a", "waived"]
    assert all(status["state"] != "success" for status in bot.statuses())


def test_a_ctest_test_is_named_inside_a_pattern(project):
    names = ["gemm[1, 2]", "gemm*", "gemm2"]
    use_ctest(project, *(add_test(name, f"test {number} != 0") for number, name in enumerate(names)))
    project.stage("CPU-X", "*")
    words = printed_command(project.proctor("run", code=1).out, "repeat:")
    assert case_outcomes(project.proctor(*words, "--json", code=1)) == {names[0]: "failed"}
    assert case_outcomes(project.run("--exclude-test", names[0], "--exclude-test", "gemm*")) == {"gemm2": "passed"}
    [history] = project.proctor("history", names[0], "--json").json["tests"]
    assert [result["run"] for result in history["results"]] == [2, 1]
    assert printed_command(project.proctor("why", names[0]).out, "Run it") == words


@pytest.mark.parametrize("kind, good, bad", [("gtest", "Plain.Passes", "Plain.PassesNot"),
                                             ("gtest", "Small/Sized.IsOdd/0", "Odd.ab[1,2]-x:y"),
                                             ("catch2", "passes", "fails")])
def test_a_case_of_a_binary_is_selected_or_excluded(project, kind, good, bad):
    binary = f"tests/{kind}_sample"
    project.config(runners=[{"match": "*", "kind": kind, "dir": str(BUILD)}])
    project.stage("CPU-X", binary)
    good, bad = f"{binary}::{good}", f"{binary}::{bad}"
    assert project.run("--test", good).outcomes == {good: "passed"}
    assert project.run("--test", bad, code=1).outcomes == {bad: "failed"}
    assert project.run("--test", good + "Not2", code=1).outcomes == {good + "Not2": "failed"}

    def ran_cases(*words):
        return {case["id"] for case in project.run(*words, code=1).tests[binary]["cases"]}

    assert ran_cases() - ran_cases("--exclude-test", bad) == {bad}


@pytest.mark.parametrize("installed", [True, False])
def test_a_case_of_a_package_is_selected_by_its_id(project, installed):
    project.use_pytest()
    project.write("tests/conftest.py", "")
    site, prefix = (project.scratch / "site", "") if installed else (project.root / "tests/src", "src/")
    for name in ["other/__init__.py", "pkg/__init__.py", "pkg/sub/__init__.py"]:
        project.write(site / name, "")
    project.write(site / "pkg/sub/test_odd.py", SUITE)
    project.stage("CPU-X", "--pyargs other", "--pyargs pkg")
    env, file = {"PYTHONPATH": str(site)}, prefix + "pkg/sub/test_odd.py"
    project.run("--test", file + "::test_odd_too", **env)
    assert ran(project) == ["too"]
    failed = project.proctor("run", "--test", file, code=1, BROKEN="5", **env)
    assert len(ran(project)) == len(ODD_IDS) + 1
    project.proctor(*printed_command(failed.out, "repeat:"), code=1, BROKEN="5", **env)
    assert ran(project) == ["5"]
    [job] = project.proctor("plan", "--format", "github-matrix", "--test", file + "::test_odd[a b]").json["include"]
    project.proctor(*job["arguments"], **env)
    assert ran(project) == ["5"]
    project.write("waives/waives.txt", file + "::test_odd_too SKIP (bug 1)")
    assert list(project.run("--test", file + "::test_odd_too", **env).outcomes.values()) == ["waived"]
    project.proctor("run", "--test", "elsewhere/test_a.py::test_a", code=2)
