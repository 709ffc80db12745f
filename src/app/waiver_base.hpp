#pragma once

#include <optional>
#include <string>

#include "app/project.hpp"

namespace proctor {

// A line that comes from the target branch has "REF:FILE" as the file of its location.
struct BaseWaivers {
  std::string target_commit;
  Waivers target;
  Waivers merged;                // what the target will have once the working tree is merged into it
  bool target_is_ahead = false;  // it has commits that HEAD lacks
};

// Returns the waive file's path according to the proctor.yml of that commit.
std::string waive_path_at(const std::string& root, const std::string& commit);

// Merges the working tree's waivers with those of `base`. If git fails or the two sides conflict, reports
// errors and returns nothing. The errors about conflicts have the kind `conflict`. If both sides give a test
// the same marker for different reasons, this branch's line counts, with a warning.
std::optional<BaseWaivers> waivers_against(const Project& project, const Config& config,
                                           const std::string& base, Diagnostics& diagnostics);

}  // namespace proctor
