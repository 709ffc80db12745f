#pragma once

// The one place where an error becomes an exit code.

#include <string>

#include "app/use_case.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode exit_code(UseCaseError::Kind kind);

// Prints the error's message, if it has one, and returns its exit code.
ExitCode report_error(const UseCaseError& error);
// The same, for an error that the command line finds before it calls a use case.
ExitCode report_usage_error(const std::string& message);

}  // namespace proctor
