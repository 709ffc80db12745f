#pragma once

// The rules that turn attempts into a test's outcome, and outcomes into verdicts.

#include <optional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "record/record.hpp"

namespace proctor {

// Applies a waiver to an outcome. XFAIL excuses only a test that ran and failed. UNSTABLE excuses any failure
// or timeout.
Outcome excused(Outcome outcome, bool ran, const std::optional<AppliedWaiver>& waiver);

// Fails an attempt that reports a metric outside a floor's limits, or passes without reporting it.
// `gpu_names` are the names of the GPU type that it ran on.
void apply_floors(Attempt& attempt, const std::vector<Floor>& floors, const std::string& test,
                  const std::vector<std::string>& gpu_names, const MetricBaselines& baselines = {});
// The floors that name the test, on any GPU.
std::vector<Floor> floors_of(const std::string& test, std::vector<Floor> floors);
// These two apply floors to an entry in which any part may report a metric. The first gives the floors that
// judge one attempt. The second fails an entry that has passed without reporting a metric in any part.
std::vector<Floor> floors_with_metrics(std::vector<Floor> floors, const std::vector<Metric>& metrics);
void require_metrics(TestResult& result, const TestRecord& test, const std::vector<Floor>& floors,
                     const std::vector<std::string>& gpu_names);

// A timeout, a test that does not exist and a waived failure are never retried.
bool deserves_retry(const std::vector<Attempt>& attempts, const RetryPolicy& policy,
                    const std::optional<AppliedWaiver>& waiver);

// The cases that a retry need not run again. Empty if no case failed, as when the entry missed a floor.
std::vector<std::string> settled_cases(std::vector<Attempt> attempts);

// Counts the attempts that gave a result. Those that were cancelled or lost to the infrastructure do not
// count.
size_t count_results(const std::vector<Attempt>& attempts);

// `repeat` is the number of attempts that were asked for, or 0 when later attempts are retries.
TestResult judge_attempts(const std::vector<Attempt>& attempts, int repeat,
                          const std::optional<AppliedWaiver>& waiver);
// An entry that was split has the most severe result of its parts, so it passes only if every part has run.
TestResult judge_test(const TestRecord& test, int repeat, const std::optional<AppliedWaiver>& waiver);

// `unfinished` explains the tests that have no result.
StageFinished judge_stage(const RunRecord& run, size_t index, const std::string& unfinished,
                          bool interrupted);
Verdict judge_run(const RunRecord& run, bool interrupted);
// Why the run is incomplete even if all its stages have passed. Usually there is no such reason.
std::string why_passes_prove_nothing(const RunRecord& run);

// Ends a run whose controller died. Returns the events that do so, which have been applied to `run`.
std::vector<Event> close_abandoned(RunRecord& run);

}  // namespace proctor
