#include "agent/frameworks/binary_cases.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "support/catch.hpp"

namespace proctor::testing {
namespace {

// Runs the cases a to d of a binary that reports only at its end, and exits with 0 halfway if `ends_early`
// holds for the names that it was given. Returns the names of the failures.
std::string failures_of_quiet_binary(const std::function<bool(const std::string&)>& ends_early) {
  const BinaryCasesPlan plan{.names = {"a", "b", "c", "d"}, .timeout = Seconds(60)};
  const auto execute = [&](const std::vector<std::string>& names, Seconds) {
    BinaryExecution execution{.report = {.complete = !ends_early(join(names, ""))}};
    for (const std::string& name : names) {
      if (execution.report.complete || names.size() == 1) {
        execution.report.cases.push_back(
            {.id = name, .outcome = execution.report.complete ? Outcome::passed : Outcome::failed});
      }
    }
    return execution;
  };
  std::string failures;
  const auto reports = run_binary_cases(plan, execute, system_clock());
  for (const CaseReport& report : reports) {
    failures += is_failure(report.outcome) ? "<" + report.id + ">" : "";
  }
  for (const std::string& name : plan.names) {
    CHECK(std::ranges::count(reports, name, &CaseReport::id) == 1);
  }
  return failures;
}

}  // namespace

TEST_CASE("the case that ends a binary early is found without the help of its output") {
  for (const std::string name : {"a", "b", "c", "d"}) {
    CHECK(failures_of_quiet_binary([&](const std::string& run) { return contains(run, name); }) ==
          "<" + name + ">");
  }
}

TEST_CASE("an early end that needs all cases together fails the binary itself") {
  CHECK(failures_of_quiet_binary([](const std::string& run) { return run == "abcd"; }) == "<>");
}

TEST_CASE("a case has no result while a rank that ended early lacks one") {
  const BinaryReport passed{.cases = {{.id = "a", .outcome = Outcome::passed}}, .complete = true};
  CHECK(merge_rank_reports({passed, {}}).cases.empty());
  CHECK(merge_rank_reports({{}, passed}).cases.empty());
  CHECK(merge_rank_reports({passed, passed}).cases.size() == 1);
}

}  // namespace proctor::testing
