#pragma once

#include "cli/common/invocation.hpp"
#include "options/bisect_command.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode bisect_command(const BisectArguments& arguments, const Invocation& invocation);

}  // namespace proctor
