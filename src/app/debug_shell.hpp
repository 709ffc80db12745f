#pragma once

#include <functional>
#include <string>

#include "app/planning.hpp"
#include "exec/process.hpp"

namespace proctor {

// Runs $SHELL as the plan's one selected stage would run a test: in its folder, with its environment, holding
// its GPUs. Nothing is stored, and the stages that it needs are not run. `say` gets lines for the user.
Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const std::function<void(const std::string&)>& say);

}  // namespace proctor
