#pragma once

#include <functional>
#include <string>

#include "app/planning.hpp"
#include "executor/common/executor_type.hpp"

namespace proctor {

// Runs $SHELL as the plan's one selected stage would run a test: in its folder, with its environment, and
// holding its GPUs. Nothing is stored, and the stages that it needs are not run. `say` prints a line for the
// user.
Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const ExecutorType& executor, bool high_priority,
                                   const std::function<void(const std::string&)>& say);

}  // namespace proctor
