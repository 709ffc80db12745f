#include "report/why_text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/encoding.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "report/floor_text.hpp"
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

// Returns the start that all the names share, up to a folder, file or class.
std::string shared_start(const std::vector<Explanation>& tests) {
  std::string_view shared = tests.front().test;
  shared = shared.substr(0, shared.find_first_of("[ "));
  for (const Explanation& why : tests) {
    shared = {shared.begin(), std::ranges::mismatch(shared, why.test).in1};
  }
  if (shared.rfind('/') == 1 && !contains(shared, "::")) {
    return "";  // "./" is not worth a line
  }
  const size_t node = shared.rfind("::");
  return std::string(shared.substr(0, node != std::string_view::npos ? node + 2 : shared.rfind('/') + 1));
}

std::vector<std::string> summary_row(const Explanation& why, const Catalog& catalog, size_t shared) {
  std::set<size_t> stages;
  std::set<std::string> hardware;
  std::map<Marker, std::set<std::string>> waived_on;
  for (const auto& [occurrence, waiver] : why.uses) {
    const size_t stage = catalog.stages[occurrence.placement->stage].definition;
    const std::string& gpu = catalog.definitions[stage].gpu;
    stages.insert(stage);
    hardware.insert(gpu == k_any_gpu ? "any GPU" : gpu == k_all_gpus ? "all GPUs" : gpu);
    if (waiver) {
      waived_on[waiver->marker].insert(occurrence.device ? occurrence.device->name()
                                                         : catalog.definitions[stage].name);
    }
  }
  std::vector<std::string> waivers;
  for (const auto& [marker, where] : waived_on) {
    const bool everywhere = std::ranges::all_of(why.uses, [&, own = marker](const Explanation::Use& use) {
      return use.waiver && use.waiver->marker == own;
    });
    waivers.push_back(
        fmt::format("{} {}", to_string(marker),
                    everywhere ? "everywhere" : "in " + join_some({where.begin(), where.end()}, 1)));
  }
  // The name comes last, because parameters can make it wider than the terminal.
  return {std::to_string(stages.size()), printable_line(join_some({hardware.begin(), hardware.end()}, 3)),
          printable_line(join(waivers, "; ")), printable_line(why.test.substr(shared))};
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
                             const std::vector<std::string>& program, const std::vector<StageReuse>& reuse) {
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
  for (const ExplainedFloor& floor : explain_floors(why, catalog)) {
    std::ranges::for_each(floor_lines(floor), [&](const std::string& line) { rows.push_back({line}); });
  }
  section("Floors", std::exchange(rows, {}));
  for (const auto& [stage, entry, explanation] : reuse) {
    rows.push_back({stage, (entry == why.test ? "" : entry + " ") + explanation.sentence});
  }
  section("With --reuse-test", std::exchange(rows, {}));
  if (!why.run_arguments.empty()) {
    // Unlike `printable_line`, this keeps a tab in the test's name, so the command can be pasted.
    text +=
        "  Run it\n    " + printable(shown_command(program) + " " + shown_command(why.run_arguments)) + "\n";
    text += why.obstacle.empty() ? "" : "    Not here: " + printable_line(why.obstacle) + ".\n";
  }
  return text;
}

std::string explanation_table(const std::vector<Explanation>& tests, const Catalog& catalog) {
  const std::string shared = shared_start(tests);
  std::vector<std::vector<std::string>> rows{{"Stages", "Hardware", "Waived", "Test"}};
  for (const Explanation& why : tests) {
    rows.push_back(summary_row(why, catalog, shared.size()));
  }
  return shared.empty() ? format_table(rows) : printable_line(shared) + "\n" + format_table(rows, "  ");
}

std::string explain_no_match(const TestResolver& resolver, const std::string& query) {
  return fmt::format("no list or waiver has a test that matches '{}'{}", query, resolver.hint(query));
}

}  // namespace proctor
