#pragma once

#include "process/process.hpp"

namespace proctor {

// Runs the command on this terminal and waits for it. If this process gets SIGTERM or SIGHUP, it ends the
// command. Ctrl-C reaches the command directly, and the command decides what to do with it.
Result<ExitStatus> run_in_foreground(const Command& command);

}  // namespace proctor
