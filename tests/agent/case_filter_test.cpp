#include "agent/case_filter.hpp"

#include "executor/common/request_builder.hpp"
#include "support/catch.hpp"
#include "support/project.hpp"

namespace proctor::testing {
namespace {

Names settled_outcomes(const ChosenCases& chosen) {
  Names found;
  for (const CaseReport& report : chosen.settled) {
    found.push_back(report.id + " " + std::string(to_string(report.outcome)));
  }
  return found;
}

}  // namespace

TEST_CASE("an attempt failed as expected only if nothing but an XFAIL case went wrong") {
  const CaseFilter filter{
      .by_id = {{"known", CaseAction::expect_failure}, {"shaky", CaseAction::expect_any_failure}}};
  const auto with_cases = [](Outcome known, Outcome shaky) {
    return AttemptReport{.cases = {{.id = "known", .outcome = known}, {.id = "shaky", .outcome = shaky}}};
  };
  CHECK(failed_only_as_expected(with_cases(Outcome::failed, Outcome::passed), filter));
  CHECK_FALSE(failed_only_as_expected(with_cases(Outcome::passed, Outcome::passed), filter));
  CHECK_FALSE(failed_only_as_expected(with_cases(Outcome::timeout, Outcome::passed), filter));
  CHECK_FALSE(failed_only_as_expected(with_cases(Outcome::failed, Outcome::failed), filter));
  AttemptReport ranks{.ranks = {{true, "n1", true, with_cases(Outcome::failed, Outcome::passed)}},
                      .launcher_outcome = Outcome::passed};
  CHECK(failed_only_as_expected(ranks, filter));
  ranks.ranks.push_back({true, "n2"});
  CHECK_FALSE(failed_only_as_expected(ranks, filter));
}

TEST_CASE("the filter leaves out exactly the cases that a SKIP waiver reaches") {
  const AppliedWaiver skip{Marker::skip};
  for (const std::string file : {"a.py", "unittest/a.py"}) {
    const CaseWaivers waivers{{file, skip}, {file + "::f", skip}, {file + "::f[2]", std::nullopt}};
    for (const std::string& entry : {file, file + "::f", file + "::g"}) {
      for (const std::string& id :
           {entry, file + "::f[1]", file + "::f[2]", file + "::g", std::string("b.py::f")}) {
        CAPTURE(entry, id);
        CHECK((case_filter(waivers, entry).action_for(id) == CaseAction::leave_out) ==
              is_skip(waiver_of_case(waivers, entry, id)));
      }
    }
  }
}

TEST_CASE("cases run once each, in the framework's order, unless they are settled or left out") {
  const auto chosen = choose_cases({"c", "a", "b", "a", "d"}, {}, {.except = {"b"}},
                                   {.by_name = {{"d", CaseAction::leave_out}}});
  CHECK(chosen.to_run == Names{"c", "a"});
  CHECK(settled_outcomes(chosen) == Names{"d waived"});
}

TEST_CASE("a selected case that is not collected is a failure") {
  const auto chosen =
      choose_cases({"a", "b", "c"}, {}, {.only = {"c", "gone", "a", "done"}, .except = {"done"}}, {});
  CHECK(chosen.to_run == Names{"a", "c"});
  CHECK(settled_outcomes(chosen) == Names{"gone failed"});
}

TEST_CASE("a file that fails to load counts in every selection, but one that skips itself does not") {
  const std::vector<CaseReport> uncollected{{"bad.py", CaseReport::Ending::not_collected, Outcome::failed},
                                            {"gpu.py", CaseReport::Ending::not_collected, Outcome::skipped}};
  CHECK(settled_outcomes(choose_cases({"a"}, uncollected, {}, {})) ==
        Names{"bad.py failed", "gpu.py skipped"});
  CHECK(settled_outcomes(choose_cases({"a"}, uncollected, {.only = {"a"}}, {})) == Names{"bad.py failed"});
  CHECK(settled_outcomes(choose_cases({"a"}, uncollected, {.only = {"bad.py", "gpu.py"}}, {})) ==
        Names{"bad.py failed", "gpu.py skipped"});
}

TEST_CASE("a rank ends the others exactly when its attempt would be judged unacceptable") {
  using Ending = CaseReport::Ending;
  for (const CaseWaivers& waivers : {CaseWaivers{}, CaseWaivers{{"a::1", AppliedWaiver{Marker::xfail}}},
                                     CaseWaivers{{"a::1", AppliedWaiver{Marker::unstable}}}}) {
    for (const Ending ending :
         {Ending::ran, Ending::failed_in_shared_state, Ending::not_collected, Ending::not_started}) {
      for (const Outcome outcome :
           {Outcome::skipped, Outcome::failed, Outcome::timeout, Outcome::cancelled}) {
        for (const char* log_error : {"", "the disk is full"}) {
          const AttemptReport report{.cases = {{"a::1", ending, outcome}}, .log_error = log_error};
          CHECK(ends_other_ranks(report, case_filter(waivers, "a")) ==
                !is_acceptable(judge_attempt(report, "a", waivers).outcome));
        }
      }
    }
  }
}

}  // namespace proctor::testing
