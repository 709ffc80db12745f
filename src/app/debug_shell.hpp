#pragma once

#include <functional>
#include <string>

#include "app/planning.hpp"
#include "executor/common/executor_type.hpp"

namespace proctor {

// Fails unless standard input is a terminal, or brings commands within a few seconds. A shell with neither
// would exit 0 without having done anything. No input is consumed.
Result<> check_debug_input();

// Runs $SHELL as the plan's one selected stage would run a test: in its folder, with its environment, and
// holding its GPUs. Nothing is stored, and the stages that it needs are not run. `say` prints a line for the
// user.
Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const ExecutorType& executor, bool high_priority,
                                   const std::function<void(const std::string&)>& say);

}  // namespace proctor
