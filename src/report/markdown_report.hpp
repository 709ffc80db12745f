#pragma once

#include <string>

#include "plan/plan.hpp"
#include "record/record.hpp"

namespace proctor {

// Returns plain text that counts steps and tests separately, such as "The step CPU-Format failed. Tests: 12
// not run".
std::string describe_result(const RunRecord& run);

// Shows the plan's totals and a table of its stages. `remark` follows the totals, and is empty or a whole
// line.
std::string markdown_plan(const Plan& plan, const std::string& remark, size_t max_bytes);
// Shows the failures with their logs and commands, then anything else that kept a stage from passing, then a
// table of the stages.
std::string markdown_results(const RunRecord& run, size_t max_bytes);
// Shows the verdict and the results, for a CI system's job page.
std::string markdown_summary(const RunRecord& run);

}  // namespace proctor
