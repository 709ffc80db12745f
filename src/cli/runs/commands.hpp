#pragma once

#include "cli/common/invocation.hpp"
#include "options/run_commands.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode plan_command(const PlanArguments& arguments, const Invocation& invocation);
ExitCode run_command(const RunArguments& arguments, const Invocation& invocation);
ExitCode runs_command(const RunsArguments& arguments, const Invocation& invocation);
ExitCode show_command(const ShowArguments& arguments, const Invocation& invocation);
ExitCode history_command(const HistoryArguments& arguments, const Invocation& invocation);
ExitCode flaky_command(const FlakyArguments& arguments, const Invocation& invocation);
ExitCode durations_command(const DurationsArguments& arguments, const Invocation& invocation);
ExitCode prune_command(const PruneArguments& arguments, const Invocation& invocation);

}  // namespace proctor
