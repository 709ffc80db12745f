#pragma once

// The registry of test frameworks.

#include <span>
#include <string>
#include <vector>

#include "agent/framework.hpp"

namespace proctor {

// The values that a runner's `kind` may have.
std::span<const RunnerKind> runner_kinds();

// Returns null if no framework has this name.
const Framework* find_framework(const std::string& kind);
// `kind` must be one of `runner_kinds`, as every runner's is.
const Framework& framework_of(const RunnerKind& kind);

}  // namespace proctor
