#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "record/ids.hpp"
#include "record/outcome.hpp"

namespace proctor {

// Whose passes and outputs a run may use. A failure counts whoever had it.
struct ReuseScope {
  // Projects never share evidence. If this is empty, the checkout says which project it is.
  std::string project;
  std::string owner;                 // of this run's passes and outputs, such as "pull/12"
  std::vector<std::string> trusted;  // the other owners whose passes and outputs count
};

// A result of an earlier run that still holds.
struct ReusedResult {
  RunId run = 0;
  Outcome outcome = Outcome::passed;  // or skipped, xfailed, xpassed or waived
  std::string reason;
};

struct TestForecast {
  std::string fingerprint;  // empty if there is doubt
  std::string doubt;
  std::optional<ReusedResult> proof;
  // True if a run takes the proof. It does not if the test must run, or if a step must make its files again.
  bool reused = false;
  bool waived = false;  // a waiver skips it on every GPU that it could get

  bool runs() const { return !reused && !waived; }
};

// What a run with --reuse-test would reuse, if it started now.
struct ReuseForecast {
  std::vector<std::vector<TestForecast>> stages;  // in the order of the plan's stages and their tests

  const TestForecast& of(TestRef test) const { return stages[test.stage][test.test]; }
};

// The estimated GPU time of the reused tests, counted as in `Plan::gpu_time`.
Seconds gpu_time_saved(const Plan& plan, const ReuseForecast& forecast);

}  // namespace proctor
