#pragma once

// What a finished run says about waivers: which to add, and which to remove.

#include <string>
#include <vector>

#include "record/record.hpp"
#include "waivers/trial.hpp"

namespace proctor {

// The scope and test of each failure and timeout. Inside a wider pytest entry, the cases that failed stand in
// for it. The scope is the stage's GPU type, or for a stage on any GPU the device's architecture. Steps give
// none.
std::vector<Waiver> failures_to_waive(const RunRecord& run, const GpuTypes& types);

// In rising order of weight.
enum class TrialVerdict { passed, unproven, failed };

std::string_view to_string(TrialVerdict proof);

struct TrialResult {
  std::string stage;
  TrialVerdict proof = TrialVerdict::unproven;
  int passes = 0;
  std::string detail;
};

struct WaiverVerdict {
  TrialVerdict proof = TrialVerdict::unproven;
  std::vector<TrialResult> results;
};

// For each waiver's trials. It has passed only if each trial passed `repeat` times: a skip proves nothing,
// nor does a stage that could not run.
std::vector<WaiverVerdict> judge_trials(const std::vector<std::vector<Trial>>& trials, const RunRecord& run,
                                        int repeat);

}  // namespace proctor
