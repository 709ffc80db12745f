#pragma once

// Finds where tests fail at present, so that a waiver covers only that hardware.

#include <vector>

#include "record/record.hpp"
#include "server/commands/bot.hpp"
#include "waivers/failures.hpp"

namespace proctor {

struct CurrentFailure {
  ReportedFailure failure;
  RunId run = 0;
  int pull = 0;  // 0 for a run of the branch
};

// Returns the failures of each test's newest result in each stage. `runs` starts with the newest.
std::vector<CurrentFailure> newest_failures(const std::vector<RunRecord>& runs, const GpuTypes& types);

// Returns the current failures of the request's branch, and for a command those of its pull request too.
Result<std::vector<CurrentFailure>> current_failures(const Bot& bot, const WaiverRequest& request,
                                                     const GpuTypes& types);

}  // namespace proctor
