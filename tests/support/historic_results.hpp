#pragma once

#include <string>
#include <vector>

#include "analysis/test_standing.hpp"

namespace proctor::testing {

// A result of the test "t" on the branch main. Its commit is a letter.
inline HistoricResult result_on(char commit, RunId run, Outcome outcome) {
  const bool failed = is_failure(outcome) || outcome == Outcome::unstable;
  const bool passed = outcome == Outcome::passed || outcome == Outcome::flaky;
  return {.seen = {.run = run,
                   .series = "main",
                   .branch = "main",
                   .commit = std::string(40, commit),
                   .clean = true,
                   .failed = failed,
                   .passes = passed ? 1U : 0U,
                   .failures = failed || outcome == Outcome::flaky ? 1U : 0U,
                   .tested = failed || passed || outcome == Outcome::reused},
          .key = {"t", "H100-X", "H100"},
          .stage = "H100-X-1",
          .outcome = outcome,
          .attempts = failed || passed ? 1U : 0U,
          .duration = Seconds(2),
          .has_logs = true};
}

// The branch has the commits from 'a' to its tip 'h'.
inline std::vector<HistoricResult> by_commit(std::vector<HistoricResult> results) {
  sort_by_commit(results, [](const std::string& commit) {
    return commit[0] <= 'h' ? std::optional(static_cast<size_t>('h' - commit[0])) : std::nullopt;
  });
  return results;
}

}  // namespace proctor::testing
