#pragma once

#include <set>
#include <string>

#include "app/project.hpp"

namespace proctor {

// Returns the listed entries, the waived names and the stored cases, as far as they can be read. It writes
// nothing.
std::set<std::string> known_test_names(const Project& project);

}  // namespace proctor
