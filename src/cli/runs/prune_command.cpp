#include <fmt/core.h>

#include "app/runs/prune_runs.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/output.hpp"
#include "cli/runs/commands.hpp"

namespace proctor {

ExitCode prune_command(const PruneArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto pruned = prune_runs(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!pruned) {
    return report_error(pruned.error());
  }
  print_data(
      fmt::format("Deleted {}, and the logs of {} more.\n", counted(pruned->runs, "run"), pruned->logs));
  if (pruned->latest > 0) {
    print_data(
        fmt::format("Kept {} with the latest results of a branch.\n", counted(pruned->latest, "older run")));
  }
  return ExitCode::ok;
}

}  // namespace proctor
