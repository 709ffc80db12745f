#include "cli/waive/waiver_output.hpp"

#include <fmt/core.h>

#include "base/date.hpp"
#include "base/text.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"

namespace proctor {
namespace {

std::string describe_change(const TestChange& change) {
  if (change.after == Marker::skip) {
    return "stops running";
  }
  if (change.before == Marker::skip) {
    return change.after ? fmt::format("starts running as {}", to_string(*change.after)) : "starts running";
  }
  return change.after ? fmt::format("runs as {}", to_string(*change.after))
                      : fmt::format("is no longer {}", to_string(*change.before));
}

}  // namespace

Json waivers_json(const std::vector<Waiver>& waivers) {
  Json array = Json::array();
  for (const Waiver& waiver : waivers) {
    array.push_back(waiver_json(waiver));
  }
  return array;
}

Json commit_json(const std::optional<FileCommit>& commit) {
  if (!commit) {
    return nullptr;
  }
  return {{"commit", commit->id},
          {"date", format_date(date_of(commit->written))},
          {"author", commit->author},
          {"subject", commit->subject}};
}

Json test_changes_json(const std::vector<TestChange>& changes) {
  Json array = Json::array();
  for (const TestChange& change : changes) {
    array.push_back({{"test", change.test},
                     {"before", marker_json(change.before)},
                     {"after", marker_json(change.after)},
                     {"stages", change.stages}});
  }
  return array;
}

std::string format_edited_lines(std::string_view verb, const std::vector<Waiver>& waivers) {
  std::string text;
  for (const Waiver& waiver : waivers) {
    text += output_line(fmt::format("{} {}: {}", verb, to_string(waiver.where), waiver.line));
  }
  return text;
}

std::string format_test_changes(const std::vector<TestChange>& changes) {
  std::string text;
  for (const TestChange& change : changes) {
    text += output_line(fmt::format("{} {} in {}", change.test, describe_change(change),
                                    join(change.stages_with_devices, ", ")));
  }
  return text.empty() ? "No stage's tests change.\n" : text;
}

}  // namespace proctor
