#include <fmt/core.h>

#include "app/runs/update_durations.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"

namespace proctor {

ExitCode durations_command(const DurationsArguments& /*arguments*/, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto updated = update_durations(invocation.project, diagnostics);
  print_diagnostics(diagnostics);
  if (!updated) {
    return report_error(updated.error());
  }
  print_data(fmt::format("Wrote {} to {} ({} new). Commit it, so that every machine makes the same shards.\n",
                         counted(updated->measured, "measured duration"), updated->file, updated->added));
  return ExitCode::ok;
}

}  // namespace proctor
