#include "executor/cluster/time_limit.hpp"

#include <algorithm>

namespace proctor {
namespace {

constexpr Seconds k_start_and_stop{120};
// Tests without estimates would add up to days, which no partition allows, so their sum is capped. The tests
// that do not fit go to a later job.
constexpr Seconds k_longest_guess{3 * 3600};

}  // namespace

Seconds allowance(const PlannedTest& test) {
  return test.estimate ? std::min(2 * *test.estimate, test.timeout) : test.timeout;
}

Seconds job_time_limit(const std::vector<const PlannedTest*>& tests, Seconds preflight) {
  Seconds known{};
  Seconds guessed{};
  Seconds overrun{};
  Seconds longest{};
  for (const PlannedTest* test : tests) {
    (test->estimate ? known : guessed) += allowance(*test);
    overrun = std::max(overrun, test->timeout - allowance(*test));
    longest = std::max(longest, test->timeout);
  }
  return std::max(known + std::min(guessed, k_longest_guess) + overrun, longest) + preflight +
         k_start_and_stop;
}

}  // namespace proctor
