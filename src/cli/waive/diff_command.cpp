#include <fmt/core.h>

#include "app/waive/diff.hpp"
#include "base/date.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/waiver_output.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

const char* kind_of(const ChangedWaiver& line) {
  return line.removed_by ? "revived" : !line.before ? "added" : !line.after ? "removed" : "changed";
}

Json changed_lines_json(const std::vector<ChangedWaiver>& lines) {
  Json array = Json::array();
  for (const ChangedWaiver& line : lines) {
    array.push_back({{"kind", kind_of(line)},
                     {"before", line.before ? waiver_json(*line.before) : Json()},
                     {"after", line.after ? waiver_json(*line.after) : Json()},
                     {"removed_by", commit_json(line.removed_by)}});
  }
  return array;
}

std::string format_changed_lines(const WaiveDiffResult& result) {
  std::string text;
  for (const ChangedWaiver& line : result.lines) {
    text += output_line(fmt::format("{:8} {}", kind_of(line), (line.after ? line.after : line.before)->line));
    if (const auto& commit = line.removed_by) {
      text += output_line(fmt::format("{:8} {} removed it in {} ({}, {}: {})", "", result.base,
                                      short_commit(commit->id), commit->author,
                                      format_date(date_of(commit->written)), commit->subject));
    } else if (line.before && line.after) {
      text += output_line(fmt::format("{:8} {}", "  was", line.before->line));
    }
  }
  return text.empty() ? "" : text + "\n";
}

}  // namespace

ExitCode waive_diff_command(const WaiveDiffArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto result = waive_diff(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  if (result->history_warning) {
    print_warning(*result->history_warning);
  }
  if (arguments.json) {
    print_json({{"base", result->base},
                {"lines", changed_lines_json(result->lines)},
                {"changes", test_changes_json(result->changes)}});
  } else {
    print_data(format_changed_lines(*result) + format_test_changes(result->changes));
  }
  return ExitCode::ok;
}

}  // namespace proctor
