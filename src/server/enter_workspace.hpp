#pragma once

#include <string>

#include "record/outcome.hpp"

namespace proctor {

// Opens a shell in the workspace that a run with --debug has kept, confined as that run's tests were. The
// stage is planned from the stored request and the server's mirror, because the tests could change the
// workspace.
ExitCode enter_workspace(const std::string& config_path, const std::string& run);

}  // namespace proctor
