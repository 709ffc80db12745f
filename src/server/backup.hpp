#pragma once

#include <string>

#include "record/outcome.hpp"

namespace proctor {

// Copies the server's stores, logs and mirrors to `folder`/private, which appears only once it is whole. The
// server may be running.
ExitCode back_up_server(const std::string& config_path, const std::string& folder);

}  // namespace proctor
