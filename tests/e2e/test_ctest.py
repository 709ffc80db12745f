"""`kind: ctest`. test_ctest_differential.py compares the rules of single tests with CTest itself."""

import subprocess

import pytest

from cmake_project import add_test, case_outcomes, configure, noted_test, overlaps, use_ctest
from harness import is_running

FAILS_ONCE = "test -e $S/failed || { touch $S/failed; exit 1; }"


def with_fixture(setup="touch $S/data", first="test -e $S/data"):
    return [
        noted_test("cleanup", "rm -f $S/data", FIXTURES_CLEANUP="data"),
        noted_test("a", first, FIXTURES_REQUIRED="data"),
        noted_test("b", "test -e $S/data", FIXTURES_REQUIRED="data"),
        noted_test("setup", setup, FIXTURES_SETUP="data"),
    ]


def starts(project):
    return [line[1:] for line in project.noted("log") if line.startswith("+")]


@pytest.fixture
def empty_project(project):
    (project.root / "proctor.yml").unlink()
    return project


def test_after_init_a_new_test_runs_without_an_edit(empty_project):
    configure(empty_project, add_test("old"), add_test("off", "false", DISABLED="ON"))
    empty_project.proctor("init")
    assert case_outcomes(empty_project.run()) == {"old": "passed", "off": "skipped"}
    configure(empty_project, add_test("old"), add_test("new", "echo broken; exit 1"))
    result = empty_project.run(code=1)
    assert case_outcomes(result) == {"old": "passed", "new": "failed"}
    assert result.tests["*"]["cases"][1]["output"] == "broken\n"


def test_a_build_with_several_configurations_needs_one_of_them(empty_project):
    tool = 'add_test(NAME tool COMMAND "${CMAKE_BINARY_DIR}/$<CONFIG>/tool")\nadd_test(plain true)\n'
    configure(empty_project, tool, generator="Ninja Multi-Config")
    empty_project.script("build/Release/tool", 'test "$CMAKE_CONFIG_TYPE" = Release')
    empty_project.proctor("init")
    assert case_outcomes(empty_project.run()) == {"tool": "passed", "plain": "passed"}
    empty_project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    assert "choose one in the runner" in empty_project.run(code=1).tests["*"]["reason"]


def test_an_entry_that_selects_nothing_fails(project):
    use_ctest(project, add_test("gemm", LABELS="fast"))
    project.stage("CPU-A", "gem", "conv*", "-L slow", "gemm")
    reasons = {name: test.get("reason", "") for name, test in project.run(code=1).tests.items()}
    assert reasons == {
        "gem": "no such test: CTest has no test named 'gem'; did you mean 'gemm'?",
        "conv*": "no such test: CTest has no test that matches 'conv*'",
        "-L slow": "no such test: CTest selects none with -L slow; its labels are fast",
        "gemm": "",
    }
    assert project.proctor("check", "--collect", code=1).err.count("no such test") == 3
    project.stage("CPU-A", "-L '('")
    assert "takes a regular expression" in project.proctor("plan", code=2).err


def test_without_a_build_folder_or_with_a_cycle_every_entry_fails(project):
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-A", "a", "b")
    assert all("no build folder" in test["reason"] for test in project.run(code=1).tests.values())
    configure(project, add_test("a", DEPENDS="b"), add_test("b", DEPENDS="a"))
    assert all("wait for each other" in test["reason"] for test in project.run(code=1).tests.values())


def test_the_suite_is_listed_after_the_stage_that_builds_it(project):
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build"}])
    project.stage("CPU-Build", run=["sh", "-c", "mkdir build; echo 'add_test(made true)' >build/CTestTestfile.cmake"])
    project.stage("CPU-A", "*", needs=["CPU-Build"])
    assert project.run().cases("*") == {"made": "passed"}


def test_a_fixture_runs_once_for_all_entries_and_outlasts_a_retry(project):
    use_ctest(project, *with_fixture(first=f"test -e $S/data && {FAILS_ONCE}"), retry={"times": 1})
    project.stage("CPU-A", "a", "b")
    assert project.run("-j4").outcomes == {"a": "flaky", "b": "passed"}
    order = starts(project)
    assert (order[0], sorted(order[1:-1]), order[-1]) == ("setup", ["a", "a", "b"], "cleanup")


def test_no_waiver_of_a_failed_setup_lets_its_tests_pass(project):
    use_ctest(project, *with_fixture(setup="false"))
    project.stage("CPU-A", "*")
    expected = {"setup": "failed", "a": "not_run", "b": "not_run", "cleanup": "passed"}
    assert case_outcomes(project.run(code=1)) == expected
    project.write("waives/waives.txt", "setup XFAIL (bug)\na SKIP (bug)\n")
    assert case_outcomes(project.run(code=3)) == {**expected, "setup": "xfailed", "a": "waived"}


def test_a_passing_fixture_does_not_make_a_skipped_test_pass(project):
    use_ctest(project, add_test("setup", FIXTURES_SETUP="f"),
              add_test("a", "exit 5", FIXTURES_REQUIRED="f", SKIP_RETURN_CODE="5"))
    project.stage("H100-A", "a")
    assert project.run("--inventory", project.inventory(1), code=3).outcomes == {"a": "skipped"}


def test_two_stages_take_turns_with_a_fixture(project):
    use_ctest(project, *with_fixture())
    project.stage("CPU-A", "a")
    project.stage("CPU-B", "b")
    project.run("-j4")
    assert [name for name in starts(project) if len(name) > 1] == ["setup", "cleanup"] * 2
    assert not overlaps(project.noted("log"))


def test_what_a_setup_starts_lives_until_the_run_ends(project):
    start = "sleep 300 >/dev/null 2>&1 &\necho $! >$S/{}"
    stop = "kill $(cat $S/stopped)\nwhile kill -0 $(cat $S/stopped)\ndo sleep 0.01\ndone"
    use_ctest(project, add_test("setup", f"{start.format('stopped')}\n{start.format('left')}", FIXTURES_SETUP="f"),
              *(add_test(name, "kill -0 $(cat $S/left)", FIXTURES_REQUIRED="f") for name in "abc"),
              add_test("cleanup", stop, FIXTURES_CLEANUP="f", TIMEOUT="60"))
    project.stage("CPU-A", "*")
    assert set(case_outcomes(project.run("-j2")).values()) == {"passed"}
    assert not is_running(project.noted("left")[0])


def test_a_setup_may_build_the_program_of_a_later_test(project):
    use_ctest(project, add_test("build", "echo 'exit 0' >made\nchmod +x made", FIXTURES_SETUP="f"),
              "add_test(NAME use COMMAND ./made)\nset_tests_properties(use PROPERTIES FIXTURES_REQUIRED f)\n",
              "add_test(NAME absent COMMAND ./absent)\nset_tests_properties(absent PROPERTIES WILL_FAIL ON)\n")
    project.stage("CPU-A", "*")
    assert case_outcomes(project.run("-j1", code=1)) == {"build": "passed", "use": "passed", "absent": "failed"}


def test_tests_that_share_a_fixture_run_side_by_side(project):
    meets = "touch $S/{}\nuntil test -e $S/{}\ndo sleep 0.01\ndone"
    use_ctest(project, add_test("setup", FIXTURES_SETUP="f"),
              *(add_test(one, meets.format(one, other), FIXTURES_REQUIRED="f") for one, other in ("ab", "ba")))
    project.stage("CPU-A", "*")
    project.run("-j2")


@pytest.mark.parametrize("entries", [["*"], ["t3", "t*", "a", "-R '^(b|setup|cleanup)$'"]])
def test_shards_in_separate_jobs_run_each_case_once(project, entries):
    use_ctest(project, *with_fixture(), *(noted_test(f"t{n}") for n in range(12)))
    project.stage("CPU-A", *entries, shards=3)
    shares = [case_outcomes(project.run("--stage-list", f"CPU-A-{shard}")) for shard in (1, 2, 3)]
    assert all(shares)
    assert sorted(starts(project)) == sorted(name for share in shares for name in share)
    assert len(starts(project)) == len(set(starts(project))) == 16


def test_resource_groups_come_from_the_gpus_of_the_stage(project):
    show = "echo $CTEST_RESOURCE_GROUP_COUNT $CTEST_RESOURCE_GROUP_1 $CTEST_RESOURCE_GROUP_1_GPUS >$S/groups"
    use_ctest(project, add_test("two", show, RESOURCE_GROUPS="2,gpus:50"),
              add_test("four", RESOURCE_GROUPS="4,gpus:1"),
              add_test("other", 'test -z "$CTEST_RESOURCE_GROUP_COUNT"', RESOURCE_GROUPS="9,chips:1"))
    project.stage("H100-2_GPUs-A", "*")
    result = project.run("--add-multi-gpu-test", "--inventory", project.inventory(8), code=3)
    assert case_outcomes(result) == {"two": "passed", "four": "not_run", "other": "passed"}
    assert result.tests["*"]["reason"] == "its RESOURCE_GROUPS need 4 GPUs, and its stage has 2"
    assert project.noted("groups") == ["2 gpus id:1,slots:50"]


def test_each_kind_of_time_limit_ends_a_test(project):
    use_ctest(project, add_test("own", "sleep 300", TIMEOUT="0.1"), add_test("default", "sleep 300"),
              add_test("late", "echo ready\nsleep 300", TIMEOUT="300", TIMEOUT_AFTER_MATCH=["0.2", "ready"]))
    project.write("build/DartConfiguration.tcl", "TimeOut: 0.3\n")
    project.stage("CPU-A", "*")
    reasons = {case["id"]: case["reason"] for case in project.run(code=1).tests["*"]["cases"]}
    assert reasons == {"own": "timed out after 0.10s", "late": "timed out after 0.20s",
                       "default": "timed out after 0.30s"}


def test_a_floor_is_met_by_whichever_test_reports_its_metric(project):
    floor = {"test": "*", "metric": "speed", "gpu": "*", "min": 5}
    use_ctest(project, add_test("quiet"), add_test("bench", "echo proctor-metric: $METRIC"), floors=[floor])
    project.stage("CPU-A", "*")
    project.run(METRIC="speed 6")
    assert "below the floor" in project.run(METRIC="speed 4", code=1).tests["*"]["reason"]
    assert "not a finite number" in project.run(METRIC="speed", code=1).tests["*"]["reason"]
    assert "did not report speed" in project.run(METRIC="other 6", code=1).tests["*"]["reason"]


def test_check_finds_the_waiver_of_a_test_that_is_gone(project):
    use_ctest(project, add_test("gemm"))
    project.stage("CPU-A", "*")
    project.write("waives/waives.txt", "gemm SKIP (bug 1)\ngemn SKIP (bug 2)\n")
    project.proctor("check")
    errors = project.proctor("check", "--collect", code=1).err
    assert "ctest collects no 'gemn'" in errors and "no 'gemm'" not in errors


def test_a_waiver_of_a_case_can_be_verified(project):
    use_ctest(project, add_test("fixed"), add_test("broken", "false"))
    project.stage("CPU-A", "*")
    waives = project.write("waives/waives.txt", "fixed SKIP (bug 1)\nbroken SKIP (bug 2)\n")
    project.proctor("waive", "verify", "--repeat", 2, "--remove", code=1)
    assert waives.read_text() == "broken SKIP (bug 2)\n"


def test_one_job_runs_the_tests_in_the_order_of_ctest(project):
    use_ctest(project, noted_test("x", DEPENDS="z"), *with_fixture(), noted_test("y", RUN_SERIAL="ON"),
              noted_test("z", RESOURCE_LOCK="l"), noted_test("dear", COST="5"))
    subprocess.run(["ctest"], cwd=project.root / "build", env=project.env, check=True, capture_output=True)
    project.stage("CPU-A", "*")
    project.run("-j1")
    order = starts(project)
    assert order[:8] == order[8:]


def test_a_pass_is_not_reused_after_a_program_was_built_again(project):
    use_ctest(project, 'add_test(NAME a COMMAND "${CMAKE_BINARY_DIR}/tool")\n')
    project.config(runners=[{"match": "*", "kind": "ctest", "dir": "build", "split": "case"}])
    project.script("build/tool", "exit 0")
    project.write(".gitignore", "build/\n")
    project.stage("CPU-A", "*")
    project.commit()
    project.run()
    assert project.run("--reuse-test").outcomes == {"*": "reused"}
    project.script("build/tool", "exit 11")
    assert project.run("--reuse-test", code=1).outcomes == {"*": "failed"}
