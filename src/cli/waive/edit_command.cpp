#include <fmt/core.h>

#include "app/waive/edit.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/typed_tests.hpp"
#include "cli/waive/waiver_output.hpp"

namespace proctor {

ExitCode waive_edit_command(const WaiveEditArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  WaiveEditRequest request = arguments.request;
  const auto result = read_piped_tests(request.filter.tests).and_then([&] {
    return waive_edit(invocation.project, request, system_clock(), diagnostics);
  });
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  Json edited = Json::array();
  std::string text;
  for (const auto& [before, after] : result->edited) {
    edited.push_back({{"before", waiver_json(before)}, {"after", waiver_json(after)}});
    text += format_edited_lines(request.dry_run ? "Would change" : "Changed", {after}) +
            output_line("  was " + before.line);
  }
  if (arguments.json) {
    print_json(
        {{"dry_run", request.dry_run}, {"edited", edited}, {"changes", test_changes_json(result->changes)}});
  } else {
    print_data(text.empty() ? "The waivers already say that.\n"
                            : text + format_test_changes(result->changes));
  }
  return ExitCode::ok;
}

}  // namespace proctor
