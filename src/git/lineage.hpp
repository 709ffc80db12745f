#pragma once

// Finds a checkout's branch and its target branch. These functions do not fail. If git cannot answer, the
// result is empty.

#include <optional>
#include <string>

#include "base/commits.hpp"

namespace proctor {

// Returns an empty text if HEAD is detached.
std::string current_branch(const std::string& root);

// The target is `base` if that is given. Otherwise it is origin's default branch, or else main, master or
// trunk.
TargetBranch find_target_branch(const std::string& root, const std::optional<std::string>& base);

}  // namespace proctor
