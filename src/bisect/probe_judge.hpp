#pragma once

// Reads what a run of the search has shown.

#include <optional>
#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "bisect/search.hpp"
#include "record/record.hpp"

namespace proctor {

struct JudgedExecution {
  ProbeOutcome outcome = ProbeOutcome::no_result;
  std::string detail;  // the error, or why there is no result
  std::string log;
};

// True if one failure is part of the other. The values that a floor has measured may differ freely, because
// later commits move them too.
bool is_same_failure(const ErrorFingerprint& one, const ErrorFingerprint& other);

// The error of the test's first failed execution in the run, if it has one. `test` is an id as planned.
std::optional<ErrorFingerprint> first_error(const RunRecord& run, const std::string& test);

// Returns one item for each pass and each failure of the test, and one for all that went wrong otherwise. It
// is never empty. The run must have the test in only one stage, or in the shards of one. `error` is the
// failure that is being bisected. Without it, every failure counts as that one.
std::vector<JudgedExecution> judge_probe(const RunRecord& run, const std::string& test,
                                         const std::optional<ErrorFingerprint>& error);

}  // namespace proctor
