#pragma once

// Which test held which GPU when.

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
  std::optional<Outcome> outcome;  // none while it runs
  size_t attempts = 1;             // more where bars have been merged
};

// A local GPU; a cluster job, whose GPUs each of its tests holds together; or a row of tests without GPUs.
struct TimelineTrack {
  std::string name;
  std::string detail;
  int gpus = 0;
  // While the run is known to have had it: throughout, or from a job's first test to its last.
  Seconds from{};
  Seconds until{};
  std::vector<TimelineBar> bars;  // by start

  Seconds busy() const;
  Seconds idle() const { return std::max(until - from - busy(), Seconds(0)); }
};

struct Timeline {
  Seconds span{};
  std::vector<TimelineTrack> tracks;
};

// `elapsed` is how far a run that is still going has come, if that is known.
Timeline timeline_of(const RunRecord& run, Seconds elapsed = {});

// Joins neighbours that together take less than `resolution`. A joined bar stands for its worst attempt.
std::vector<TimelineBar> merge_small_bars(const std::vector<TimelineBar>& bars, Seconds resolution);

}  // namespace proctor
