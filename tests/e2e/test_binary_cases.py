"""Whole GoogleTest and Catch2 binaries as entries, and what the reports say about their cases."""

import xml.etree.ElementTree as xml

import pytest

from harness import BUILD

GTEST = "tests/gtest_sample"
CATCH2 = "tests/catch2_sample"
CHOSEN = {"GTEST_FILTER": "Chosen.*"}


def use(project, *entries, command=(), retry=0, **stage):
    runners = [{"match": f"*{kind}*", "kind": kind, "dir": str(BUILD)} for kind in ("gtest", "catch2")]
    for runner in runners if command else []:
        runner["command"] = list(command)
    project.config(runners=runners, retry={"times": retry})
    project.stage("CPU-X", *entries, **stage)


def cases(result, entry):
    return {case["id"].removeprefix(entry + "::"): case for case in result.tests[entry]["cases"]}


def named(found, outcome):
    return {name for name, case in found.items() if case["outcome"] == outcome}


def test_a_gtest_binary_reports_every_case_whatever_it_inherits(project):
    use(project, GTEST)
    flags = project.root / "flags"
    flags.write_text("--gtest_filter=Plain.Passes\n")
    found = cases(project.run(code=1, GTEST_FILTER="Plain.Passes", GTEST_TOTAL_SHARDS="3", GTEST_SHARD_INDEX="1",
                              GTEST_FLAGFILE=str(flags), GTEST_FAIL_FAST="1", TESTBRIDGE_TEST_ONLY="x"), GTEST)
    assert named(found, "failed") == {"Plain.PassesNot", "Plain.ExitsEarly", "Small/Sized.IsOdd/1", "Odd.ab[1,2]-x:y"}
    assert named(found, "skipped") == {"Plain.Skips"} and len(named(found, "passed")) == 6
    assert "as planned" in found["Plain.PassesNot"]["output"]
    assert "as planned" not in found["Small/Sized.IsOdd/1"]["output"]


@pytest.mark.parametrize("line, code, reason", [
    ("passes # 2", 1, "could be a comment or part of the name 'passes # 2'"),
    ("passes # 2 TIMEOUT (5)", 1, "could be a comment or part of the name 'passes # 2'"),
    ("passes \\# 2", 1, "exit 1"),
    ("passes # 27 runs a day", 0, ""),
])
def test_a_comment_that_completes_another_tests_name_runs_neither_test(project, line, code, reason):
    use(project, f"{CATCH2}::{line}")
    [test] = project.run(code=code).tests.values()
    assert reason in test.get("reason", "")


def test_a_catch2_binary_reports_every_case(project):
    use(project, CATCH2)
    result = project.run(code=1)
    found = cases(result, CATCH2)
    assert named(found, "failed") == {"fails", "pointer to nothing", "of both kinds", "fails::inside", "prints totals",
                                      "exits early", "crashes", "fails 77 times"}
    assert named(found, "skipped") == {"skips"} and found["skips"]["reason"] == "no FP8 here"
    assert len(named(found, "passed")) == 10 and "hidden" not in found
    assert "3 == 4" in found["fails::inside"]["output"] and "3 == 4" not in found["fails"]["output"]
    assert "proctor-metric: speed 12" in result.log(CATCH2)


def test_a_catch2_result_depends_neither_on_the_name_nor_on_what_is_printed(project):
    use(project, f"{CATCH2}::exclude: passes", f"{CATCH2}::prints totals")
    assert list(project.run(code=1).outcomes.values()) == ["passed", "failed"]


@pytest.mark.parametrize("entry, flags, outcome", [(GTEST, [], "waived"), (CATCH2, [], "waived"),
                                                   (GTEST, ["--xfail"], "xfailed"), (CATCH2, ["--xfail"], "xfailed")])
def test_the_failed_cases_of_a_run_can_be_waived(project, entry, flags, outcome):
    use(project, entry)
    failed = named(cases(project.run(code=1), entry), "failed")
    project.proctor("waive", "add", "--from-run", "last", "--reason", "bug 1", *flags)
    project.proctor("check", "--collect")
    assert named(cases(project.run(), entry), outcome) == failed


def test_a_waiver_names_exactly_one_case(project):
    use(project, CATCH2)
    project.proctor("waive", "add", f"{CATCH2}::fails", "--reason", "bug 1")
    found = cases(project.run(code=1), CATCH2)
    assert (found["fails"]["outcome"], found["fails::inside"]["outcome"]) == ("waived", "failed")
    assert "bug 1" in project.proctor("why", f"{CATCH2}::fails").out
    project.proctor("waive", "add", f"{CATCH2}::pases", "--reason", "bug 2")
    result = project.finish(project.start("check", "--collect"))
    assert result.code != 0 and f"did you mean '{CATCH2}::passes'" in result.out + result.err


def test_only_the_failed_case_is_retried(project):
    use(project, GTEST, retry=1, env={**CHOSEN, "SAMPLE": "fail"})
    log = project.run(code=1).log(GTEST)
    assert "Chosen.Behaves" in log and "Chosen.Follows" not in log


def test_a_case_cannot_print_its_own_result_or_blame_another(project):
    use(project, GTEST, env={**CHOSEN, "SAMPLE": "lie"})
    assert project.run(code=1).cases(GTEST) == {
        "Chosen.Records": "passed", "Chosen.Behaves": "failed", "Chosen.Follows": "passed"}


def test_the_cases_around_a_hang_still_run(project):
    use(project, GTEST + " TIMEOUT (0.05)", env={**CHOSEN, "SAMPLE": "hang"})
    assert project.run(code=1).cases(GTEST) == {
        "Chosen.Records": "passed", "Chosen.Behaves": "timeout", "Chosen.Follows": "passed"}


def test_a_skipping_environment_is_no_pass(project):
    use(project, GTEST, f"{GTEST}::Plain.PassesNot", env={"SAMPLE": "no device"})
    assert set(project.finish(project.start("run", "--json")).outcomes.values()) == {"skipped"}


def test_a_failure_outside_the_tests_fails_the_entry_and_its_retry(project):
    use(project, GTEST, f"{GTEST}::Plain.Passes", retry=1, env={**CHOSEN, "SAMPLE": "leak"})
    assert set(project.run(code=1).outcomes.values()) == {"failed"}


@pytest.mark.parametrize("ranks, outcome", [("skip pass", "passed"), ("pass skip", "passed"), ("skip skip", "skipped"),
                                            ("fail pass", "failed"), ("pass fail", "failed"), ("lie pass", "failed")])
def test_every_rank_counts_whichever_ends_last(project, ranks, outcome):
    project.script("launch", f'for rank in {ranks}; do SAMPLE=$rank "$@"; done; true')
    use(project, GTEST, f"{GTEST}::Chosen.Behaves", command=[str(project.root / "launch")], env=CHOSEN)
    result = project.finish(project.start("run", "--json"))
    assert result.outcomes[f"{GTEST}::Chosen.Behaves"] == result.cases(GTEST)["Chosen.Behaves"] == outcome


def test_junit_has_distinct_names_own_output_and_properties(project):
    use(project, GTEST, f"{GTEST}::Chosen.Records")
    project.run("--junit", "j.xml", code=1)
    rows = list(xml.parse(project.root / "j.xml").iter("testcase"))
    assert len({row.get("name") for row in rows}) == len(rows) == 12
    assert sum(row.find("properties/property[@name='tokens_per_s'][@value='4711']") is not None for row in rows) == 2
    assert [row.get("name") for row in rows if "as planned" in row.findtext("failure", "")] == [
        f"{GTEST}::Plain.PassesNot"]


def test_every_report_gives_the_same_counts(project):
    project.stage("CPU-Build", run="true")
    use(project, GTEST, env=CHOSEN)
    summary = project.root / "summary.md"
    terminal = project.proctor("run", "--junit", "j.xml", "--html", "r.html", "--summary", str(summary)).out
    for text in (terminal, summary.read_text()):
        assert ": 4 passed" in text
    assert "<b>4</b> passed" in (project.root / "r.html").read_text()
    assert xml.parse(project.root / "j.xml").getroot().get("tests") == "4"
