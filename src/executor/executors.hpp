#pragma once

// The factory that chooses an executor by its name.

#include <string>
#include <string_view>
#include <vector>

#include "executor/common/executor_type.hpp"

namespace proctor {

const ExecutorType& default_executor();
// Null for an unknown name.
const ExecutorType* find_executor(std::string_view name);
std::vector<std::string> executor_names();

}  // namespace proctor
