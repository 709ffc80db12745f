#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "plan/test_names.hpp"
#include "store/store.hpp"

namespace proctor {

// If the project has never run, this returns nothing and creates no store.
Result<std::optional<Store>> open_existing_store(const Project& project);

// Returns the stored names that `typed` means. If the resolver finds none, it matches those that contain it.
std::vector<std::string> matching_test_names(const TestResolver& resolver, const std::string& typed,
                                             const std::vector<std::string>& names);

// `name` is a number or "last".
Result<RunRecord> find_run(const Project& project, const std::string& name);
// The same for the value of a flag. If there is no such run, it reports an error that names the flag.
std::optional<RunRecord> find_run_for(const std::string& flag, const Project& project,
                                      const std::string& name, Diagnostics& diagnostics);

}  // namespace proctor
