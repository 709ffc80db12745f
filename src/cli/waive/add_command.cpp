#include "app/waive/add.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/typed_tests.hpp"
#include "cli/waive/waiver_output.hpp"

namespace proctor {

ExitCode waive_add_command(const WaiveAddArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  WaiveAddRequest request = arguments.request;
  const auto result = read_piped_tests(request.tests).and_then([&] {
    return waive_add(invocation.project, request, system_clock(), diagnostics);
  });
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
