#pragma once

// What every report says about a test that went wrong.

#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "record/record.hpp"

namespace proctor {

// Returns a text such as "1 of 4 passed".
std::string repeat_tally(const TestRecord& test);

// Groups the failed attempts that have the same error. The largest group comes first.
std::vector<std::vector<const Attempt*>> failures_by_error(const TestRecord& test);

// Returns the arguments of the `proctor` command that runs only this test. They name no shard, because a test
// can move to another shard.
std::vector<std::string> repeat_arguments(const RunRecord& run, const StageRecord& stage,
                                          const TestRecord& test);

// Returns the cases inside the entry that are flaky or unstable, have passed unexpectedly or could not run.
std::vector<CaseResult> notable_cases(const RunRecord& run, const TestRecord& test);

// True unless the cases are empty, or are a single case with the entry's own name.
bool has_inner_cases(const TestRecord& test, const std::vector<CaseResult>& cases);

}  // namespace proctor
