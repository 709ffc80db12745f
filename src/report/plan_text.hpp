#pragma once

#include <string>

#include "evidence/reuse.hpp"
#include "plan/plan.hpp"
#include "report/terminal.hpp"

namespace proctor {

size_t count_suites(const Plan& plan);

// Returns a text such as "3 tests and 1 suite". `entries` includes the suites.
std::string tests_and_suites(size_t entries, size_t suites);

// Shows a row for each stage, then the totals, then whether the run would be full.
std::string format_plan(const Plan& plan, bool every_test, const Terminal& terminal,
                        const std::optional<ReuseForecast>& reuse = {});

// Returns a line such as "38 tests would be reused, and 2 would run. GPU time saved: about 4m 10s.", and then
// says which tests have no fingerprint.
std::string format_reuse(const Plan& plan, const ReuseForecast& reuse);

// Returns a line such as "3 stages, 40 tests, 2 waived. Estimated GPU time: 5m 00s."
std::string format_totals(const Plan& plan);

// Says what --here and the change rules left out of the plan.
std::string format_omissions(const Plan& plan);

}  // namespace proctor
