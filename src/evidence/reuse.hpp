#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"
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
  // Those among `trusted` whose passes count only if the stage's whole inputs are the same.
  std::vector<std::string> unobserved;
  // Further owners whose observed passes the audit judges. Nothing of theirs is reused.
  std::vector<std::string> audited;
};

// A result of an earlier run that still holds.
struct ReusedResult {
  RunId run = 0;
  Outcome outcome = Outcome::passed;  // or skipped, xfailed, xpassed or waived
  std::string reason;
  std::string observed;  // the proof's fingerprint, unless it is about the stage's whole inputs
  WallTime time;
  std::string observation_doubt;  // why it is about the whole inputs, although its stage is observed
};

// What observation says about a test in this checkout.
enum class Reach {
  not_observed,    // its stage does not have `observe`, it is a step, or it has no fingerprint
  no_observation,  // no run that counts has observed it, so its stage's whole inputs count
  turned_off,      // reuse has missed a failure of it, so its stage's whole inputs count
  unreached,       // all that it looked at in some run is the same; it may have to run for another reason
  reached,         // a path that it looked at has changed, or another part of its fingerprint has
  awaits_step,     // it is unreached so far, but has read outputs of a step that has yet to run
};

// A failure that reuse would have called a pass.
struct ReuseMiss {
  RunId run = 0;
  std::string commit;
};

struct TestForecast {
  std::string fingerprint;  // of the stage's whole inputs; empty if there is doubt
  std::string doubt;
  std::optional<ReusedResult> proof;
  // True if a run takes the proof. It does not if the test must run, or if a step must make its files again.
  bool reused = false;
  bool waived = false;  // a waiver skips it on every GPU that it could get
  Reach reach = Reach::not_observed;
  // The observed fingerprints that are true of this checkout, whether their attempts passed or failed.
  std::vector<std::string> observed;
  // For a split entry that runs: the parts that it had when it last passed, and those that are still proven.
  size_t parts = 0;
  size_t proven_parts = 0;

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
