from harness import BUILD

AWKWARD = ['sizes 1, 2 [odd] "quoted" back\\slash ~tilde', "a*b", "pointer*", "*both*", "-dash", "[bracket] first"]


def run_names(project, kind, names, marker=""):
    project.config(runners=[{"match": "*", "kind": kind, "dir": str(BUILD)}])
    prefix = f"tests/{kind}_sample::"
    project.stage("CPU-X", *[prefix + name + marker for name in names])
    result = project.finish(project.start("run", "--json"))
    return {name.removeprefix(prefix): test for name, test in result.tests.items()}


def outcomes(tests):
    return [test["outcome"] for test in tests.values()]


def test_catch2_runs_exactly_the_named_test(project):
    assert outcomes(run_names(project, "catch2", [*AWKWARD, "hidden"])) == ["passed"] * 7


def test_catch2_failures_early_exits_crashes_and_skips_get_their_outcomes(project):
    tests = run_names(project, "catch2", ["fails", "exits early", "crashes", "fails 77 times", "skips"])
    assert outcomes(tests) == ["failed"] * 4 + ["skipped"]
    assert "as planned" in tests["fails"]["log_tail"]
    assert tests["skips"]["reason"] == "no FP8 here"


def test_an_unknown_catch2_name_fails_even_under_xfail(project):
    tests = run_names(project, "catch2", ["pases", "pass*", "PASSES", "fails"], " XFAIL")
    assert outcomes(tests) == ["failed"] * 3 + ["xfailed"]
    assert tests["pases"]["reason"] == "no such test in tests/catch2_sample; did you mean 'passes'?"


def test_gtest_runs_exactly_the_named_test(project):
    names = ["Plain.Passes", "Small/Sized.IsOdd/0", "Odd.a*[1,2]-x:y"]
    assert outcomes(run_names(project, "gtest", names)) == ["passed"] * 3


def test_gtest_failures_early_exits_unknown_names_and_skips_get_their_outcomes(project):
    names = ["Plain.PassesNot", "Plain.ExitsEarly", "Plain.DISABLED_Fails", "Small/Sized.IsOdd/1", "Plain.Pases"]
    tests = run_names(project, "gtest", [*names, "Plain.Skips"])
    assert outcomes(tests) == ["failed"] * 5 + ["skipped"]
    assert tests["Plain.Pases"]["reason"].endswith("did you mean 'Plain.Passes'?")
    assert tests["Plain.Skips"]["reason"] == "no FP8 here"


def test_a_program_that_is_no_test_binary_does_not_pass(project):
    project.script("not_a_suite", "exit 0")
    project.config(runners=[{"match": "*catch2", "kind": "catch2"}, {"match": "*", "kind": "gtest"}])
    project.stage("CPU-X", "not_a_suite::catch2", "not_a_suite::gtest", "absent::catch2 XFAIL")
    assert set(project.run(code=1).outcomes.values()) == {"failed"}
