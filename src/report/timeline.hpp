#pragma once

// A run's timeline shows which test used which GPU at what time.

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor {

struct TimelineBar {
  Seconds start{};
  Seconds end{};
  TestRef test;
  std::optional<Outcome> outcome;  // unset while the attempt runs
  size_t attempts = 1;             // more than 1 if bars have been merged
  int gpus_held = 0;
  std::optional<int> gpus_used;  // set if the attempt was seen to use fewer GPUs than it held
  bool may_share = false;        // it held only a part of its GPU, or none
  // Bars that overlap in a track share its hardware, and each of them has a lane of its own.
  std::optional<size_t> lane;
};

// One row of the timeline. It stands for a local GPU, for a cluster job or one of its GPUs, or for tests
// that use no GPU.
struct TimelineTrack {
  std::string name;
  std::string detail;
  int gpus = 0;
  // The period in which the run is known to have had this hardware. For a local GPU that is the whole run.
  // For a job, it lasts from its first test to its last.
  Seconds from{};
  Seconds until{};
  std::vector<TimelineBar> bars;  // sorted by start time
  size_t lanes = 1;

  Seconds busy() const;
  Seconds idle() const { return std::max(until - from - busy(), Seconds(0)); }
};

struct Timeline {
  Seconds span{};
  std::vector<TimelineTrack> tracks;
};

// For a run that has not finished, `elapsed` is the time since its start, if that is known.
Timeline timeline_of(const RunRecord& run, Seconds elapsed = {});

// Merges the neighbouring bars of a lane that together last less than `resolution`. A merged bar has the test
// and the outcome of its most severe attempt.
std::vector<TimelineBar> merge_small_bars(const std::vector<TimelineBar>& bars, Seconds resolution);

}  // namespace proctor
