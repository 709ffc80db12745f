#include "analysis/test_stats.hpp"

#include <algorithm>

namespace proctor {
namespace {

// The duration of the last attempt that ran the whole entry and passed. For a pytest entry only the time in
// its cases counts, because it is chance whether the attempt also had to start the interpreter.
std::optional<Seconds> measured_duration(const TestRecord& test) {
  if (std::ranges::any_of(test.rules.rules,
                          [](const PartRule& rule) { return rule.reused_from.has_value(); })) {
    return std::nullopt;
  }
  const std::vector<Attempt> attempts = test.whole_attempts();
  if (test.result.outcome == Outcome::flaky && attempts.front().cases.size() > 1) {
    return std::nullopt;
  }
  const auto passed = std::find_if(attempts.rbegin(), attempts.rend(),
                                   [](const Attempt& attempt) { return attempt.outcome == Outcome::passed; });
  if (passed == attempts.rend()) {
    return std::nullopt;
  }
  Seconds in_cases{};
  for (const CaseResult& result : passed->cases) {
    in_cases += result.duration;
  }
  return passed->cases.empty() ? passed->duration : in_cases;
}

}  // namespace

bool changes_stats(const TestRecord& test) {
  return !test.attempts.empty() && !is_missing(test.result.outcome);
}

TestStats updated_stats(TestStats stats, const TestRecord& test) {
  if (!changes_stats(test)) {
    return stats;
  }
  if (const auto measured = measured_duration(test)) {
    stats.estimate = stats.estimate ? (*stats.estimate + *measured) / 2 : *measured;
  }
  stats.failed_last = is_failure(test.result.outcome) || test.result.outcome == Outcome::flaky;
  return stats;
}

}  // namespace proctor
