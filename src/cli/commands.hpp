#pragma once

#include "cli/common/invocation.hpp"
#include "options/setup_commands.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode init_command(const InitArguments& arguments, const Invocation& invocation);
ExitCode import_command(const ImportArguments& arguments, const Invocation& invocation);
ExitCode serve_command(const ServeArguments& arguments, const Invocation& invocation);
ExitCode completion_command(const CompletionArguments& arguments, const Invocation& invocation);
ExitCode help_command(const HelpArguments& arguments, const ProgramSyntax& syntax);
ExitCode manual_command(const ProgramSyntax& syntax);

}  // namespace proctor
