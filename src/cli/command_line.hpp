#pragma once

#include <string>
#include <vector>

#include "record/outcome.hpp"

namespace proctor {

// Parses the arguments, and runs the command that they name. `program` is the name by which proctor was
// started.
ExitCode run_command_line(const std::string& program, const std::string& version,
                          const std::vector<std::string>& arguments);

}  // namespace proctor
