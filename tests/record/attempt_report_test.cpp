#include "record/attempt_report.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

using CaseEnding = CaseReport::Ending;

// The cases are named after the waivers that reach them.
Attempt judged_with_waivers(const AttemptReport& report) {
  return judge_attempt(report, "t.py",
                       {{"t.py::skip", AppliedWaiver{Marker::skip, "waived"}},
                        {"t.py::xfail", AppliedWaiver{Marker::xfail}},
                        {"t.py::xfail[2]", std::nullopt},
                        {"t.py::unstable", AppliedWaiver{Marker::unstable}}});
}

CaseReport case_report(const std::string& name, Outcome outcome, CaseEnding ending = CaseEnding::ran) {
  return {
      .id = "t.py::" + name, .ending = ending, .outcome = outcome, .reason = name, .tail = "after " + name};
}

RankReport rank_report(const std::string& node, size_t arrival, std::vector<CaseReport> cases) {
  return {.started = true,
          .node = node,
          .finished = true,
          .report = {.cases = std::move(cases)},
          .arrival = arrival};
}

std::string describe_judged(const Attempt& attempt) {
  Names cases;
  for (const CaseResult& result : attempt.cases) {
    cases.push_back(std::string(to_string(result.outcome)) + (result.waiver ? "*" : ""));
  }
  return fmt::format("{}: {} [{}]{}{}", to_string(attempt.outcome), attempt.reason, join(cases, " "),
                     attempt.ran ? "" : " did not run", attempt.shared_failure ? ", shared" : "");
}

}  // namespace

TEST_CASE("an entry's cases are judged with their waivers and summed up") {
  const auto passed = Outcome::passed;
  const auto failed = Outcome::failed;
  const auto timeout = Outcome::timeout;
  // A star marks a case whose waiver is stored with it.
  const std::vector<std::pair<std::vector<CaseReport>, std::string>> table{
      {{case_report("a", failed)}, "failed: a [failed]"},
      {{case_report("a", Outcome::skipped), case_report("b", passed)}, "passed: b [skipped passed]"},
      {{case_report("a", failed), case_report("b", passed)}, "failed: 1 of 2 cases failed [failed passed]"},
      {{case_report("a", failed), case_report("b", timeout)},
       "timeout: 1 of 2 cases timed out [failed timeout]"},
      {{case_report("xfail[1]", failed)}, "xfailed: xfail[1] [xfailed*]"},
      {{case_report("xfail[2]", failed)}, "failed: xfail[2] [failed]"},
      {{case_report("xfail", passed)}, "xpassed: xfail [xpassed*]"},
      {{case_report("xfail", timeout)}, "timeout: xfail [timeout*]"},
      {{case_report("xfail", failed, CaseEnding::failed_in_shared_state)},
       "failed: xfail [failed*] did not run, shared"},
      {{case_report("xfail", failed, CaseEnding::not_collected)}, "failed: xfail [failed*] did not run"},
      {{case_report("xfail", Outcome::skipped, CaseEnding::not_collected)}, "skipped: xfail [skipped]"},
      {{case_report("unstable", failed, CaseEnding::not_collected)}, "unstable: unstable [unstable*]"},
      {{case_report("unstable", timeout), case_report("a", failed)},
       "failed: 1 of 2 cases failed [unstable* failed]"},
      {{{"t.py::skip", CaseEnding::left_out, Outcome::waived}}, "waived: waived [waived*]"},
      {{case_report("skip", failed)}, "failed: skip [failed*]"},
      {{case_report("a", passed), case_report("b", Outcome::waived, CaseEnding::left_out)},
       "not_run: it was left out, although no SKIP waiver applies to it [passed not_run]"},
      {{case_report("a", failed), case_report("b", failed, CaseEnding::not_started)},
       "failed: 1 of 2 cases failed [failed not_run]"},
      {{case_report("xfail", failed), case_report("unstable", failed, CaseEnding::not_started),
        case_report("b", failed, CaseEnding::not_started)},
       "failed: 1 of 3 cases failed [xfailed* failed not_run]"},
  };
  for (const auto& [cases, expected] : table) {
    CHECK(describe_judged(judged_with_waivers({.cases = cases})) == expected);
  }
}

TEST_CASE("an attempt is explained by the failures that no waiver excuses") {
  AttemptReport report{.attempt = {.duration = Seconds(4), .leaks = {"sleep"}},
                       .cases = {case_report("unstable", Outcome::timeout), case_report("a", Outcome::failed),
                                 case_report("b", Outcome::failed), case_report("xfail", Outcome::failed)},
                       .output = {.tail = "end",
                                  .key_lines = {"key"},
                                  .failure_signature = {{"failure"}},
                                  .timeout_signature = {{"timeout"}}}};
  const Attempt attempt = judged_with_waivers(report);
  CHECK(attempt.error == "a");
  CHECK(attempt.tail == "after b");
  CHECK(attempt.key_lines == Names{"key"});
  CHECK(attempt.signature.value().marks == Names{"failure"});
  CHECK(attempt.duration == Seconds(4));
  CHECK(attempt.leaks == Names{"sleep"});
  CHECK(attempt_without_waivers(report).signature.value().marks == Names{"timeout"});

  report.cases[1].hidden_cause = "out of memory";
  CHECK(judged_with_waivers(report).error == "out of memory");

  report.cases = {case_report("xfail", Outcome::failed)};
  CHECK(judged_with_waivers(report).tail.empty());
  CHECK_FALSE(judged_with_waivers(report).signature);
  report.cases = {case_report("xfail", Outcome::passed)};
  CHECK(judged_with_waivers(report).tail == "end");
}

TEST_CASE("an attempt whose log is incomplete does not pass, even if its failure is excused") {
  const auto outcome_of = [](const std::string& name) {
    return judged_with_waivers({.cases = {case_report(name, Outcome::failed)}, .log_error = "full"}).outcome;
  };
  CHECK(outcome_of("xfail") == Outcome::not_run);
  CHECK(outcome_of("a") == Outcome::failed);
}

TEST_CASE("a report without cases or ranks is already judged") {
  const AttemptReport report{
      .attempt = {.outcome = Outcome::passed, .reason = "kept", .cases = {{"t.py::xfail", Outcome::passed}}},
      .blamed_node = "n1"};
  CHECK(describe_judged(judged_with_waivers(report)) == "passed: kept [passed]");
  CHECK(blamed_node(report) == "n1");
}

TEST_CASE("ranks are judged together, and an expected failure on one hides nothing on another") {
  struct Row {
    RankReport other;
    Outcome launcher;
    std::string expected;
  };
  const RankReport expected_failure = rank_report("n1", 1, {case_report("xfail", Outcome::failed)});
  const RankReport silent{.started = true, .node = "n2"};
  const std::vector<Row> table{
      {expected_failure, Outcome::passed, "xfailed: xfail [xfailed*]"},
      {rank_report("n2", 2, {case_report("xfail", Outcome::passed)}), Outcome::passed,
       "xpassed: xfail [xpassed*]"},
      {rank_report("n2", 2, {case_report("a", Outcome::failed)}), Outcome::passed,
       "failed: rank 1 on n2: a [failed]"},
      {rank_report("n2", 2, {case_report("xfail", Outcome::timeout)}), Outcome::failed,
       "timeout: xfail; rank 1 on n2 had not finished [timeout*]"},
      {expected_failure, Outcome::failed, "failed: the launcher ended with X []"},
      {silent, Outcome::passed, "not_run: the launcher ended with X, and rank 1 on n2 gave no result []"},
      {silent, Outcome::timeout, "timeout: X; rank 1 on n2 had not finished []"},
      {silent, Outcome::cancelled, "cancelled: X []"},
      {RankReport{}, Outcome::timeout, "timeout: X; rank 1 never started []"},
  };
  for (const Row& row : table) {
    CHECK(describe_judged(judged_with_waivers({.ranks = {expected_failure, row.other},
                                               .launcher_outcome = row.launcher,
                                               .launcher_reason = "X"})) == row.expected);
  }
}

TEST_CASE("the rank that failed first is blamed, not those that lost their peer") {
  const RankReport passed{true, "n1", true, {{.outcome = Outcome::passed}}, 1};
  const RankReport later{true, "n1", true, {{.outcome = Outcome::failed, .reason = "exit 1"}}, 3};
  const RankReport first{true, "n2", true, {{.outcome = Outcome::failed, .reason = "signal SIGSEGV"}}, 2};
  const AttemptReport report{.ranks = {passed, later, first}, .launcher_outcome = Outcome::failed};
  CHECK(judged_with_waivers(report).reason == "rank 2 on n2: signal SIGSEGV");
  CHECK(blamed_node(report) == "n2");
  for (const Outcome launcher : {Outcome::passed, Outcome::failed}) {
    CHECK(judged_with_waivers({.ranks = {passed, passed}, .launcher_outcome = launcher}).outcome == launcher);
  }
}

}  // namespace proctor::testing
