#pragma once

// The history that analysis works from: what one run showed about one test.

#include <optional>
#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "record/record.hpp"

namespace proctor {

// Results are compared only if they have the same key. A test that passes on one GPU and fails on another is
// not flaky.
struct HistoryKey {
  std::string test;
  std::string stage;  // without its shard number
  std::string gpu;    // the stage's GPU type, or the device's name if the stage runs on any GPU

  auto operator<=>(const HistoryKey&) const = default;
};

struct Observation {
  RunId run = 0;
  WallTime started;
  std::string series;
  std::string branch;  // as in RunHeader
  std::string commit;
  std::string base;     // the commit into which the server merged `commit`, if it did
  bool clean = false;   // the sources were those of the commit throughout the run
  bool failed = false;  // the test failed and no retry passed, whether or not a waiver excused that
  // These count attempts. An attempt that could not start the test, or that had a shared failure, counts as
  // neither.
  size_t passes = 0;
  size_t failures = 0;
  Seconds failing_time{};
  int gpus = 0;
  // The error of the last attempt that failed. Under --repeat, it covers all attempts that failed.
  std::optional<ErrorFingerprint> error;
  std::vector<std::string> waived;  // the id of the test, or the ids of its waived cases
  bool tested = true;               // false if a waiver left the test without a pass or a failure
};

// The part of an attempt that an observation is made from.
struct AttemptSummary {
  Outcome outcome = Outcome::not_run;
  bool ran = true;
  Seconds duration{};
  std::optional<ErrorFingerprint> error;  // set if the attempt failed, even under an UNSTABLE waiver
};

AttemptSummary summarise_attempt(const Attempt& attempt);
HistoryKey history_key(const RunRecord& run, const StageRecord& stage, const TestRecord& test);
// The test's id if the test has a waiver, and otherwise the ids of its cases that have one.
std::vector<std::string> waived_parts(const TestRecord& test);

// Returns nothing for a test that has neither passed nor failed, unless it was waived.
std::optional<Observation> observe(const RunRecord& run, const StageRecord& stage, const TestRecord& test);
// The same for a stored test. `seen` must already describe the run, the stage's GPUs and the waivers.
std::optional<Observation> observe(Observation seen, Outcome result,
                                   const std::vector<AttemptSummary>& attempts, bool repeated);

// True if both come from the same run, or from clean checkouts of the same commit.
bool same_sources(const Observation& a, const Observation& b);

// Compares start times, because a run may get its number long before it starts.
bool started_later(const Observation& a, const Observation& b);

// Flakiness is judged on this many of a test's newest results, so that a fixed test stops being called flaky.
inline constexpr size_t k_flaky_window = 200;

struct Flakes {
  Flakiness summary;
  Seconds lost{};  // the duration of the attempts that failed
  Seconds gpu_lost{};
  std::vector<Observation> failing;  // failures on sources where the test also passed, newest first
};

// Returns nothing unless the test has both passed and failed on the same sources (see `same_sources`).
std::optional<Flakes> find_flakes(std::vector<Observation> history);

}  // namespace proctor
