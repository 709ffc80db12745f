#pragma once

#include "process/process.hpp"

namespace proctor {

// Runs the command on this terminal and waits for it. SIGTERM and SIGHUP to this process hang the command up.
// Ctrl-C reaches the command directly, and is left to it.
Result<ExitStatus> run_in_foreground(const Command& command);

}  // namespace proctor
