#pragma once

#include "cli/common/invocation.hpp"
#include "options/waive_commands.hpp"
#include "record/outcome.hpp"

namespace proctor {

ExitCode waive_add_command(const WaiveAddArguments& arguments, const Invocation& invocation);
ExitCode waive_edit_command(const WaiveEditArguments& arguments, const Invocation& invocation);
ExitCode waive_remove_command(const WaiveRemoveArguments& arguments, const Invocation& invocation);
ExitCode waive_list_command(const WaiveListArguments& arguments, const Invocation& invocation);
ExitCode waive_diff_command(const WaiveDiffArguments& arguments, const Invocation& invocation);
ExitCode waive_merge_command(const WaiveMergeArguments& arguments, const Invocation& invocation);
ExitCode waive_verify_command(const WaiveVerifyArguments& arguments, const Invocation& invocation);
ExitCode waive_audit_command(const WaiveAuditArguments& arguments, const Invocation& invocation);

}  // namespace proctor
