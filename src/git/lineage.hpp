#pragma once

// Where a checkout stands among the branches. Nothing here fails: what git cannot say is left empty.

#include <optional>
#include <string>

#include "base/commits.hpp"

namespace proctor {

// Empty when HEAD is detached.
std::string current_branch(const std::string& root);

// `base` if given; else what origin calls its default branch; else main, master or trunk.
TargetBranch find_target_branch(const std::string& root, const std::optional<std::string>& base);

}  // namespace proctor
