#include "report/why_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

std::string waiver_effect(const std::optional<AppliedWaiver>& waiver) {
  if (!waiver) {
    return "runs";
  }
  return fmt::format(
      "{} by {}",
      waiver->marker == Marker::skip ? "skipped" : fmt::format("runs as {}", to_string(waiver->marker)),
      to_string(waiver->where));
}

}  // namespace

std::string what_selects(const StageDefinition& stage) {
  return stage.disabled                     ? "disabled: " + *stage.disabled
         : stage.on_demand                  ? "only when named"
         : stage.phase == Phase::post_merge ? "with --post-merge"
         : stage.is_multi_gpu()             ? "with --add-multi-gpu-test"
                                            : "by default";
}

std::string explanation_text(const Explanation& why, const Catalog& catalog,
                             const std::vector<std::string>& program) {
  std::string text = printable_line(why.test) + "\n";
  const auto section = [&](const char* heading, std::vector<std::vector<std::string>> rows) {
    for (auto& row : rows) {
      std::ranges::transform(row, row.begin(), printable_line);
    }
    text += rows.empty() ? "" : fmt::format("  {}\n{}", heading, format_table(rows, "    "));
  };
  std::vector<std::vector<std::string>> rows;
  for (const Listing& listing : why.listings) {
    const Entry& entry = *listing.entry;
    // The line has a backslash before each `#` of the id that was escaped.
    const size_t escapes = entry.written.size() - replace_all(entry.written, "\\#", "#").size();
    const size_t id_length = std::min(entry.id.size() + escapes, entry.written.size());
    rows.push_back({to_string(listing.where()), entry.id == why.test
                                                    ? std::string(trim(entry.written.substr(id_length)))
                                                    : "by way of " + entry.written});
  }
  section("Listed at", std::exchange(rows, {}));
  for (const auto& [occurrence, waiver] : why.uses) {
    const Stage& stage = catalog.stages[occurrence.placement->stage];
    const StageDefinition& definition = catalog.definition_of(stage);
    rows.push_back({occurrence_names(catalog, {occurrence}).front(),
                    definition.shard_count() > 1
                        ? fmt::format("shard {} of {}", stage.shard + 1, definition.shard_count())
                        : "",
                    what_selects(definition),
                    (definition.disabled ? "does not run" : waiver_effect(waiver)) +
                        (occurrence.match.entry == why.test ? "" : ", by way of " + occurrence.match.entry)});
  }
  section("Stages", std::exchange(rows, {}));
  if (why.uses.empty()) {
    text += why.listings.empty() ? "  No list has this test.\n" : "  No stage runs this test.\n";
  }
  for (const Explanation::Exclusion& exclusion : why.exclusions) {
    rows.push_back({fmt::format("{}: {} wants '{}', but {}", join_some(exclusion.stages, 4),
                                to_string(exclusion.where), exclusion.clause, exclusion.fact)});
  }
  section("Not in", std::exchange(rows, {}));
  for (const auto& [waiver, applies, remark] : why.waivers) {
    rows.push_back({fmt::format("{}: {}", to_string(waiver->where), waiver->line)});
    rows.push_back({fmt::format("  {}: {}", applies ? "applies" : "does not apply", remark)});
  }
  section("Waivers", std::exchange(rows, {}));
  if (!why.run_arguments.empty()) {
    section("Run it", {{quote_words(program) + " " + quote_words(why.run_arguments)}});
  }
  return text;
}

std::string explain_no_match(const TestIndex& index, const std::string& query) {
  return fmt::format("no list or waiver has a test that matches '{}'{}", query,
                     did_you_mean(index.near(replace_all(query, "*", ""), true)));
}

}  // namespace proctor
