#pragma once

#include "app/project.hpp"
#include "plan/finding.hpp"
#include "plan/test_index.hpp"

namespace proctor {

// Asks each framework for its tests, and finds the entries, and the waivers inside entries, that it does not
// know. Of a plain command, only the program is looked for. No test runs.
Findings check_collection(const Project& project, const TestIndex& index);

}  // namespace proctor
