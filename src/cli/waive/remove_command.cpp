#include <fmt/core.h>

#include "app/waive/remove.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/typed_tests.hpp"
#include "cli/waive/waiver_output.hpp"

namespace proctor {
namespace {

Json removal_json(const WaiveRemoveResult& result, bool dry_run, const std::string& proving_command) {
  Json still_waived = Json::array();
  for (const auto& [test, by] : result.still_waived) {
    still_waived.push_back({{"test", test}, {"by", waiver_json(by)}});
  }
  return {{"dry_run", dry_run},
          {"removed", waivers_json(result.removed)},
          {"added", waivers_json(result.added)},
          {"still_waived", still_waived},
          {"changes", test_changes_json(result.changes)},
          {"stages", result.proof.stages},
          {"bot_command", text_json(result.proof.bot_command())},
          {"command", text_json(proving_command)}};
}

std::string removal_text(const WaiveRemoveResult& result, bool dry_run, const std::string& proving_command) {
  if (result.removed.empty() && result.added.empty()) {
    return "There is no such waiver to remove.\n";
  }
  std::string text = format_edited_lines(dry_run ? "Would remove" : "Removed", result.removed) +
                     format_edited_lines(dry_run ? "Would add" : "Added", result.added);
  for (const auto& [test, by] : result.still_waived) {
    text += output_line(fmt::format("{} is still waived by line {}: {}", test, by.where.line, by.line));
  }
  text += format_test_changes(result.changes);
  if (!proving_command.empty()) {
    text += "To prove it:\n" + output_line("  " + result.proof.bot_command()) +
            output_line("  " + proving_command);
  }
  return text;
}

}  // namespace

ExitCode waive_remove_command(const WaiveRemoveArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  WaiveRemoveRequest request = arguments.request;
  const auto result = read_piped_tests(request.filter.tests).and_then([&] {
    return waive_remove(invocation.project, request, system_clock(), diagnostics);
  });
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  const std::string proving_command =
      result->proof.stages.empty() ? "" : invocation.shell_command(result->proof.arguments());
  if (arguments.json) {
    print_json(removal_json(*result, arguments.request.dry_run, proving_command));
  } else {
    print_data(removal_text(*result, arguments.request.dry_run, proving_command));
  }
  return ExitCode::ok;
}

}  // namespace proctor
