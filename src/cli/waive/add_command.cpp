#include "app/waive/add.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/waiver_output.hpp"

namespace proctor {

ExitCode waive_add_command(const WaiveAddArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto result = waive_add(invocation.project, arguments.request, system_clock(), diagnostics);
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  if (result->broke_order) {
    print_warning(
        "a new line stands out of order, below an unscoped line for its test that would otherwise override "
        "it");
  }
  const bool dry_run = arguments.request.dry_run;
  if (arguments.json) {
    print_json({{"dry_run", dry_run},
                {"added", waivers_json(result->added)},
                {"changes", test_changes_json(result->changes)}});
  } else {
    print_data(format_edited_lines(dry_run ? "Would add" : "Added", result->added) +
               format_test_changes(result->changes));
  }
  return ExitCode::ok;
}

}  // namespace proctor
