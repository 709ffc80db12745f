#pragma once

#include <optional>
#include <string>

#include "plan/stage_tests.hpp"

namespace proctor {

// Returns a test for `name` alone, if that is a pytest file, class, function or case inside `entry`. An entry
// with options gives none, because only pytest knows what they select.
std::optional<PlannedTest> test_inside(const PlannedTest& entry, const std::string& name,
                                       const Waivers& waivers, const WaiverTarget& target);

}  // namespace proctor
