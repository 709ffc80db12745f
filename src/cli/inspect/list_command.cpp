#include "app/inspect/list_entries.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"

namespace proctor {
namespace {

Json entries_json(const std::vector<ListedEntry>& entries) {
  Json array = Json::array();
  for (const auto& [list, file, entry] : entries) {
    array.push_back({{"id", entry.id},
                     {"entry", entry.written},
                     {"context", list},
                     {"file", file},
                     {"line", entry.line}});
    for (const auto& [key, value] : entry.launch) {
      array.back()["launch"][key] = parse_integer(value) ? Json(*parse_integer(value)) : Json(value);
    }
  }
  return array;
}

std::string entries_text(const std::vector<ListedEntry>& entries) {
  std::string text;
  for (const ListedEntry& listed : entries) {
    text += listed.entry.written + "\n";
  }
  return text;
}

}  // namespace

ExitCode list_command(const ListArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto listing = list_entries(invocation.project, arguments.request, diagnostics);
  print_diagnostics(diagnostics);
  if (!listing) {
    return report_error(listing.error());
  }
  if (arguments.json) {
    print_json({{"entries", entries_json(listing->entries)}});
  } else {
    print_data(entries_text(listing->entries));
  }
  return listing->why_empty ? report_error(*listing->why_empty) : ExitCode::ok;
}

}  // namespace proctor
