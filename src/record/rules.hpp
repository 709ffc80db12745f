#pragma once

// How attempts become outcomes, and outcomes verdicts.

#include <optional>
#include <string>
#include <vector>

#include "catalog/config.hpp"
#include "record/record.hpp"

namespace proctor {

// XFAIL excuses only what ran and failed; UNSTABLE any failure or timeout.
Outcome excused(Outcome outcome, bool ran, const std::optional<AppliedWaiver>& waiver);

// Fails a passing attempt that reports a metric below a floor, or does not report it. `gpu_names` are the
// names of the GPU type that it ran on.
void apply_floors(Attempt& attempt, const std::vector<Floor>& floors, const std::string& test,
                  const std::vector<std::string>& gpu_names);

// Timeouts, missing tests and waived failures are not worth another attempt.
bool deserves_retry(const std::vector<Attempt>& attempts, const RetryPolicy& policy,
                    const std::optional<AppliedWaiver>& waiver);

// The cases that a retry need not run again. Empty if no case is to blame for the failure, as with a floor.
std::vector<std::string> settled_cases(std::vector<Attempt> attempts);

// Attempts that gave a result, as against those that the machinery lost or a stop cancelled.
size_t count_results(const std::vector<Attempt>& attempts);

// `repeat` is the number of attempts that were asked for, or 0 when later attempts are retries.
TestResult judge_attempts(const std::vector<Attempt>& attempts, int repeat,
                          const std::optional<AppliedWaiver>& waiver);
// An entry that was split has the most severe result of its parts, so it passes only if every part has run.
TestResult judge_test(const TestRecord& test, int repeat, const std::optional<AppliedWaiver>& waiver);

// `unfinished` explains the tests that have no result.
StageFinished judge_stage(const StageRecord& stage, size_t index, const std::string& unfinished,
                          bool interrupted);
Verdict judge_run(const RunRecord& run, bool interrupted);

// The events that end a run whose process died, applied to `run` as they are made.
std::vector<Event> close_abandoned(RunRecord& run);

}  // namespace proctor
