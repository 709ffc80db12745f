#pragma once

#include <string>

#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

// Plain text that keeps steps apart from tests: "the step CPU-Format failed; tests: 12 not run".
std::string describe_result(const RunRecord& run);

// The stages, and the totals.
std::string markdown_plan(const Plan& plan, size_t most_bytes);
// Failures with their logs and commands, then whatever else kept a stage from passing, then the stages.
std::string markdown_results(const RunRecord& run, size_t most_bytes);
// The verdict and the results, for a CI system's job page.
std::string markdown_summary(const RunRecord& run);

}  // namespace proctor
