#include <fmt/core.h>

#include <algorithm>

#include "app/waive/list.hpp"
#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"
#include "cli/waive/typed_tests.hpp"
#include "cli/waive/waiver_output.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

Json dated_waivers_json(const std::vector<DatedWaiver>& waivers) {
  Json array = Json::array();
  for (const DatedWaiver& dated : waivers) {
    Json& item = array.emplace_back(waiver_json(dated.waiver));
    item["expired"] = dated.expired;
    item["age_days"] = dated.age ? Json(dated.age->count()) : Json();
    item["added"] = commit_json(dated.added);
  }
  return array;
}

// The test comes last, because its name may have hundreds of characters. A column without values is left out.
std::string waivers_table(const std::vector<DatedWaiver>& waivers) {
  constexpr size_t k_longest_reason = 48;
  std::vector<std::vector<std::string>> rows{
      {"Line", "Marker", "Scope", "Age", "Owner", "Expires", "Reason", "Test"}};
  for (const DatedWaiver& dated : waivers) {
    const Waiver& waiver = dated.waiver;
    auto& row = rows.emplace_back(std::vector<std::string>{
        std::to_string(waiver.where.line), waiver.marker ? std::string(to_string(*waiver.marker)) : "",
        waiver.scope, dated.age ? fmt::format("{}d", dated.age->count()) : "", waiver.owner,
        waiver.expires + (dated.expired ? " (expired)" : ""),
        abridged(waiver.reason.empty() ? waiver.note : waiver.reason, k_longest_reason), waiver.test});
    std::ranges::transform(row, row.begin(), printable_line);
  }
  for (size_t column = 0; column < rows.front().size(); ++column) {
    const bool used =
        std::any_of(rows.begin() + 1, rows.end(), [&](const auto& row) { return !row[column].empty(); });
    for (auto& row : rows) {
      row[column] = !used ? "" : row[column].empty() ? "-" : row[column];
    }
  }
  return waivers.empty() ? "" : format_table(rows);
}

}  // namespace

ExitCode waive_list_command(const WaiveListArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  WaiveListRequest request = arguments.request;
  const auto result = read_piped_tests(request.filter.tests).and_then([&] {
    return waive_list(invocation.project, request, system_clock(), diagnostics);
  });
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  if (arguments.json) {
    print_json({{"waivers", dated_waivers_json(result->waivers)}});
  } else {
    print_data(waivers_table(result->waivers));
    print_note(fmt::format("{} of {} in {}.\n", result->waivers.size(), counted(result->total, "waiver"),
                           printable_line(result->file)));
  }
  return ExitCode::ok;
}

}  // namespace proctor
