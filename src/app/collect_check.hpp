#pragma once

#include "app/project.hpp"
#include "plan/test_index.hpp"
#include "waivers/finding.hpp"

namespace proctor {

// Asks each framework for its tests, without running any. Reports the entries that the framework does not
// know, and the waivers of cases that it does not know.
Findings check_collection(const Project& project, const TestIndex& index);

}  // namespace proctor
