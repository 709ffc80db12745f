#pragma once

// The history that analysis works from: what one run showed about one test.

#include <optional>
#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "record/record.hpp"

namespace proctor {

// Results are compared only within one of these: passing on one GPU and failing on another is not flaky.
struct HistoryKey {
  std::string test;
  std::string stage;  // without its shard number
  std::string gpu;    // the stage's type, or for a stage on any GPU the device's name

  auto operator<=>(const HistoryKey&) const = default;
};

struct Observation {
  RunId run = 0;
  WallTime started;
  std::string series;
  std::string commit;
  bool clean = false;   // the sources were those of the commit throughout
  bool failed = false;  // in the end, whatever its waiver made of that
  // Of attempts. One that could not start the test, or that others may have spoilt, is neither.
  size_t passes = 0;
  size_t failures = 0;
  Seconds failing_time{};
  int gpus = 0;
  std::optional<ErrorFingerprint> error;  // of the last attempt that failed; under --repeat, of all
  std::vector<std::string> waived;        // the test itself, or its cases
  bool tested = true;                     // false where a waiver left it without a pass or a failure
};

HistoryKey history_key(const RunRecord& run, const StageRecord& stage, const TestRecord& test);
// Nothing for a test that has neither passed nor failed, unless it was waived.
std::optional<Observation> observe(const RunRecord& run, const StageRecord& stage, const TestRecord& test);

// Whether both ran the same sources: one clean commit, or else one run.
bool same_sources(const Observation& a, const Observation& b);

// By start, since runs may be numbered long before they start.
bool started_later(const Observation& a, const Observation& b);

// Flakiness is judged on this many of a test's newest results, so that a mended test loses the name.
inline constexpr size_t k_flaky_window = 200;

struct Flakes {
  Flakiness summary;
  Seconds lost{};  // in the attempts that failed
  Seconds gpu_lost{};
  std::vector<Observation> failing;  // on the sources where it also passed, newest first
};

// Nothing unless the test has passed and failed on the same sources: one clean commit, or else one run.
std::optional<Flakes> find_flakes(std::vector<Observation> history);

}  // namespace proctor
