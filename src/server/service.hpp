#pragma once

#include <string>

#include "record/outcome.hpp"

namespace proctor {

// Serves until SIGTERM or SIGINT. With `only_check`, tries the forge, git and the tests' confinement instead,
// and says what works.
ExitCode serve(const std::string& config_path, bool only_check);

}  // namespace proctor
