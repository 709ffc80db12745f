#pragma once

#include <functional>
#include <string>

#include "app/planning.hpp"
#include "process/process.hpp"

namespace proctor {

// $SHELL, with the folder and environment of the stage's first test.
Command shell_for(const Project& project, const PlannedStage& stage);

// On this terminal. SIGTERM and SIGHUP hang it up; Ctrl-C is its own business.
Result<ExitStatus> run_in_foreground(const Command& command);

// Runs $SHELL as the plan's one selected stage would run a test: in its folder, with its environment, holding
// its GPUs. Nothing is stored, and the stages that it needs are not run. `say` gets lines for the user.
Result<ExitStatus> run_debug_shell(const Project& project, const Planning& planning,
                                   const std::function<void(const std::string&)>& say);

}  // namespace proctor
