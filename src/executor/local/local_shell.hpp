#pragma once

#include "executor/common/executor_type.hpp"

namespace proctor {

// Waits for the stage's GPUs, runs the shell with them, and ends whatever the shell left running.
Result<ExitStatus> run_local_shell(const ShellRequest& request);

}  // namespace proctor
