#include <fmt/core.h>

#include "app/waive/merge.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"

namespace proctor {

ExitCode waive_merge_command(const WaiveMergeArguments& arguments, const Invocation& /*invocation*/) {
  Diagnostics diagnostics;
  const auto result = waive_merge(arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  Diagnostics conflicts;
  Json listed = Json::array();
  for (const auto& [name, where, message] : result->conflicts) {
    conflicts.error(
        where,
        fmt::format("merge conflict: {}; keep the line that should hold, and delete the markers", message),
        ErrorKind::conflict);
    listed.push_back({{"name", name}, {"line", where.line}, {"message", message}});
  }
  if (arguments.json) {
    print_json({{"conflicts", listed}});
  }
  print_diagnostics(conflicts);
  return result->conflicts.empty() ? ExitCode::ok : exit_code(UseCaseError::Kind::waiver_conflict);
}

}  // namespace proctor
