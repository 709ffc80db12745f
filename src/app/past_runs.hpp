#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "store/store.hpp"

namespace proctor {

// Nothing for a project that has never run, in which no store is created.
Result<std::optional<Store>> open_existing_store(const Project& project);

// The test of that very name; else those that the pattern matches; else those that contain it.
std::vector<std::string> matching_test_names(const std::string& text, const std::vector<std::string>& names);

// `name` is a number or "last".
Result<RunRecord> find_run(const Project& project, const std::string& name);

}  // namespace proctor
