#pragma once

#include <string>

#include "app/project.hpp"

namespace proctor {

// Returns the settings, lists and stages as they will be once the working tree and `commit` are merged.
// `base` is what messages call that commit. Whatever cannot be merged stays as it is in `own`, with a
// warning.
Catalog merged_catalog(const Project& project, Catalog own, const std::string& base,
                       const std::string& commit, Diagnostics& diagnostics);

}  // namespace proctor
