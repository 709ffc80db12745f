#pragma once

#include <map>
#include <string>

#include "analysis/history.hpp"
#include "app/project.hpp"
#include "app/use_case.hpp"

namespace proctor {

// For each listed test, returns the mean over the stages that have measured it, rounded up to a millisecond.
std::map<std::string, Seconds> measured_durations(const Catalog& catalog, const StatsByStage& test_stats);

struct UpdatedDurations {
  std::string file;
  size_t measured = 0;
  size_t added = 0;  // the measured tests that the file did not have
};

// The use case of `durations update`.
UseCaseResult<UpdatedDurations> update_durations(const Project& project, Diagnostics& diagnostics);

}  // namespace proctor
