#pragma once

#include <string>

#include "plan/plan.hpp"
#include "report/terminal.hpp"

namespace proctor {

// A row for each stage, then the totals and whether the run would be full.
std::string format_plan(const Plan& plan, bool every_test, const Terminal& terminal);

// What --here and the change rules left out.
std::string format_omissions(const Plan& plan);

}  // namespace proctor
