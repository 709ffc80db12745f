#pragma once

// Counts a run's tests as its comment does: by their cases, and apart from its steps. While the run goes on,
// a test without a result is running or waiting.

#include <map>
#include <string>
#include <vector>

#include "record/record.hpp"

namespace proctor {

enum class TestPhase { waiting, running, finished };

struct ShownState {
  TestPhase phase = TestPhase::finished;
  Outcome outcome = Outcome::not_run;

  // Such as "running" or "not run".
  std::string text() const;
  // A state that needs more attention weighs more.
  int weight() const;
  bool operator<(const ShownState& other) const { return weight() > other.weight(); }
};

using StateCounts = std::map<ShownState, size_t>;

struct EntryCounts {
  StateCounts counts;
  std::vector<std::pair<std::string, ShownState>> notable_cases;  // the first of those that need attention
};

struct StageCounts {
  std::vector<EntryCounts> entries;
  StateCounts own;  // of a stage that fell short although no test of it did
  StateCounts total;
};

ShownState shown_state(const RunRecord& run, const TestRecord& test);
std::vector<StageCounts> count_stages(const RunRecord& run);
// Returns a text such as "3 passed, 1 running".
std::string describe(const StateCounts& counts);

}  // namespace proctor
