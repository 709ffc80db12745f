#pragma once

// What every report says about a test that went wrong.

#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "record/record.hpp"

namespace proctor {

// "1 of 4 passed"
std::string repeat_tally(const TestRecord& test);

// Failed attempts whose errors differ at most in noise, the most frequent first.
std::vector<std::vector<const Attempt*>> failures_by_error(const TestRecord& test);

// The arguments of the `proctor` command that runs this test alone. They name no shard, since shards change.
std::vector<std::string> repeat_arguments(const RunRecord& run, const StageRecord& stage,
                                          const TestRecord& test);

// Whether the entry is more than the one case of its own name.
bool has_inner_cases(const TestRecord& test, const std::vector<CaseResult>& cases);

}  // namespace proctor
