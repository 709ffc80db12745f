#pragma once

#include "cli/common/invocation.hpp"
#include "options/inspect_commands.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode list_command(const ListArguments& arguments, const Invocation& invocation);
ExitCode stages_command(const StagesArguments& arguments, const Invocation& invocation);
ExitCode facts_command(const FactsArguments& arguments, const Invocation& invocation);
ExitCode why_command(const WhyArguments& arguments, const Invocation& invocation);
ExitCode affected_command(const AffectedArguments& arguments, const Invocation& invocation);
ExitCode check_command(const CheckArguments& arguments, const Invocation& invocation);

}  // namespace proctor
