#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/stage_tests.hpp"

namespace proctor {

// True for a pytest entry with -k or -m.
bool filters_its_cases(const PlannedTest& entry);

// False if the entry has --pyargs, and the name lies in none of its packages.
bool runs_by_name(const std::string& entry, const std::string& name);

// Returns a test that runs `name` alone, which is a part that each of the stage's `entries` could hold. It
// has the options and markers of the entry with the fewest options, and selects what any of their filters
// does.
std::optional<PlannedTest> test_inside(const Catalog& catalog, const Stage& stage,
                                       const std::vector<const PlannedTest*>& entries,
                                       const std::string& name);

}  // namespace proctor
