#pragma once

// What a finished run says about the waivers that were on trial.

#include <string>
#include <vector>

#include "record/record.hpp"
#include "waivers/trial.hpp"

namespace proctor {

enum class TrialVerdict { passed, unproven, failed };

std::string_view to_string(TrialVerdict verdict);

// Where several verdicts are combined into one, the one with the highest severity is taken.
int severity(TrialVerdict verdict);

struct TrialResult {
  std::string stage;
  TrialVerdict outcome = TrialVerdict::unproven;
  int passes = 0;
  std::string detail;
  bool only_others_failed = false;  // the waived test passed, and something that ran beside it did not
};

struct WaiverVerdict {
  TrialVerdict outcome = TrialVerdict::unproven;
  std::vector<TrialResult> results;
};

// `trials` holds one list for each waiver, and one verdict is returned for each. A waiver has passed only if
// each of its trials passed `repeat` times. A skip proves nothing, and neither does a stage that could not
// run. The rest of a trial's entry must pass too, except for the parts that other trials answer for.
std::vector<WaiverVerdict> judge_trials(const std::vector<std::vector<Trial>>& trials, const RunRecord& run,
                                        int repeat);

// Judges a run in which each trial ran once with its neighbours. All of those must pass as well.
std::vector<WaiverVerdict> judge_trials_with_neighbours(const std::vector<std::vector<Trial>>& trials,
                                                        const RunRecord& run);

}  // namespace proctor
