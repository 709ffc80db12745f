#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "store/store.hpp"

namespace proctor {

// If the project has never run, this returns nothing and creates no store.
Result<std::optional<Store>> open_existing_store(const Project& project);

// If a test has exactly this name, only that test is returned. Otherwise a text with `*` is a pattern, and
// any other text matches the names that contain it.
std::vector<std::string> matching_test_names(const std::string& text, const std::vector<std::string>& names);

// `name` is a number or "last".
Result<RunRecord> find_run(const Project& project, const std::string& name);

}  // namespace proctor
