#pragma once

#include <string>

#include "record/outcome.hpp"
// This header also offers `run_as_bot_process`, which `main` must call before it parses the command line.
#include "server/workers/run_process.hpp"

namespace proctor {

// Serves until SIGTERM or SIGINT. With `only_check`, tries the forge, git and the tests' confinement instead,
// and says what works.
ExitCode serve(const std::string& config_path, bool only_check);

}  // namespace proctor
