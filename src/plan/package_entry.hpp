#pragma once

// With --pyargs, pytest takes a module's name, as in `pkg.test_a::test_b`, but a case's id holds a path.

#include <optional>
#include <string>
#include <vector>

#include "plan/pytest_entry.hpp"

namespace proctor {

bool is_package_entry(const PytestEntry& entry);

// Returns the argument that runs only `name`, or nothing if none of the entry's packages holds it.
std::optional<std::string> package_argument(const PytestEntry& entry, const std::string& name);

// Returns the name of a test for which `package_argument` gives this argument.
std::string name_of_package_argument(const std::string& argument);

}  // namespace proctor
