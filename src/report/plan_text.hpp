#pragma once

#include <string>

#include "plan/plan.hpp"
#include "report/terminal.hpp"

namespace proctor {

// A row for each stage, then the totals and whether the run would be full.
std::string format_plan(const Plan& plan, bool every_test, const Terminal& terminal);

// "3 stages, 40 tests, 2 waived. Estimated GPU time: 5m 00s."
std::string format_totals(const Plan& plan);

// What --here and the change rules left out.
std::string format_omissions(const Plan& plan);

}  // namespace proctor
