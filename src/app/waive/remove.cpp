#include "app/waive/remove.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/waive/lookup.hpp"
#include "app/waive_file.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "plan/pytest_entry.hpp"
#include "waivers/lifting.hpp"

namespace proctor {
namespace {

// A case can run alone, unless its entry has options that only pytest can apply.
std::string proving_test(const Occurrence& occurrence) {
  const EntryMatch& match = occurrence.match;
  const RunnerKind& kind = occurrence.placement->runner->kind;
  const bool has_options =
      kind.has_node_ids && !parse_pytest_entry(match.entry).value_or(PytestEntry{}).option_words().empty();
  const bool can_run_alone = kind.has_cases && !has_options && !contains(match.subject, "*");
  return can_run_alone ? match.subject : match.entry;
}

ProvingRun proving_run(const Catalog& catalog, const WaiverDiff& diff) {
  std::set<size_t> stages;
  ProvingRun run;
  for (const EffectChange& change : diff.effects) {
    for (const Occurrence& occurrence : change.occurrences) {
      const size_t stage = occurrence.placement->stage;
      if (change.unwaives() && !catalog.definition_of(catalog.stages[stage]).disabled) {
        stages.insert(stage);
        run.tests.insert(proving_test(occurrence));
      }
    }
  }
  for (const size_t stage : stages) {
    run.stages.push_back(catalog.stages[stage].name);
  }
  return run;
}

// Beyond this many tests, the command would not fit into a comment, so it runs the whole stages.
std::vector<std::string> test_flags(const std::set<std::string>& tests) {
  constexpr size_t k_most_named = 100;
  std::vector<std::string> words;
  for (const std::string& test : tests.size() <= k_most_named ? tests : std::set<std::string>{}) {
    if (test.starts_with('-')) {
      words.push_back("--test=" + test);
    } else {
      words.insert(words.end(), {"--test", test});
    }
  }
  return words;
}

// For each removed test, finds the lines that still name it, and the broader lines that still cover it.
std::set<std::pair<std::string, const Waiver*>> remaining_waivers(const TestIndex& index,
                                                                  const std::vector<Waiver>& removed,
                                                                  const Waivers& after) {
  std::set<std::pair<std::string, const Waiver*>> remaining;
  for (const Waiver& waiver : removed) {
    auto lines = after.naming(waiver.test);
    for (const auto& covered : occurrences_of(index, waiver)) {
      lines.push_back(line_at(index, after, covered));
    }
    for (const Waiver* line : lines) {
      if (line != nullptr && line->marker) {
        remaining.emplace(waiver.test, line);
      }
    }
  }
  return remaining;
}

// The lines that apply only on the filter's hardware go. Those that apply there and elsewhere are narrowed.
Replacements plan_removal(const WaiverLookup& lookup, const WaiverFilter& filter) {
  const Waivers& waivers = lookup.index.catalog().waivers;
  const auto hardware = lookup.search.hardware(filter);
  auto removed = lookup.search.find(filter);
  // Removing a line that lifts a waiver on this hardware would waive the test there again.
  std::erase_if(removed,
                [&](const Waiver* line) { return !hardware.empty() && cancels_something(waivers, *line); });
  std::ranges::copy(cancellations_of(waivers, removed), std::back_inserter(removed));
  Replacements replacements;
  for (const Waiver* line : removed) {
    replacements[line->where.line];
  }
  if (hardware.empty()) {
    return replacements;
  }
  WaiverFilter anywhere = filter;
  anywhere.scopes.clear();
  const Waivers others = without_lines(waivers, removed);
  for (const Waiver* line : lookup.search.find(anywhere)) {
    if (const auto lines = replacements.contains(line->where.line)
                               ? std::nullopt
                               : lift_waiver(lookup.index, others, *line, hardware)) {
      replacements[line->where.line] = *lines;
    }
  }
  return replacements;
}

WaiveRemoveResult describe_removal(const WaiveEdit& edit, const TestIndex& index, bool dry_run) {
  const Waivers& before = edit.catalog.waivers;
  const Waivers after = waivers_in(edit.file, edit.name);
  const WaiverDiff diff = diff_waivers(index, before, after);
  WaiveRemoveResult result{.changes = test_changes(edit.catalog, diff),
                           .proof = proving_run(edit.catalog, diff)};
  for (const LineChange& change : diff.lines) {
    if (change.before != nullptr) {
      result.removed.push_back(*change.before);
    }
    if (change.after != nullptr) {
      result.added.push_back(*change.after);
    }
  }
  for (auto* lines : {&result.removed, &result.added}) {
    std::ranges::sort(*lines, {}, [](const Waiver& waiver) { return waiver.where.line; });
  }
  for (const auto& [test, line] : remaining_waivers(index, result.removed, after)) {
    // A dry run leaves the file as it is, so the remaining lines keep their old numbers.
    const auto old_lines = before.naming(line->test);
    if (const auto old = std::ranges::find(old_lines, line->line, &Waiver::line); old != old_lines.end()) {
      result.still_waived.push_back({test, dry_run ? **old : *line});
    }
  }
  return result;
}

}  // namespace

std::string ProvingRun::bot_command() const {
  const auto flags = test_flags(tests);
  // The bot reads a backtick as a quote, so a wildcard stands in for it.
  const std::string selection = flags.empty() ? "" : " " + replace_all(quote_words(flags), "`", "*");
  return stages.empty() ? "" : fmt::format("/bot run --stage-list \"{}\"{}", join(stages, ","), selection);
}

std::vector<std::string> ProvingRun::arguments() const {
  std::vector<std::string> words{"run", "--stage-list", join(stages, ",")};
  std::ranges::move(test_flags(tests), std::back_inserter(words));
  return words;
}

std::set<std::string> erase_lines(WaiveEdit& edit, const std::set<std::string>& lines) {
  std::vector<const Waiver*> erased;
  std::set<std::string> found;
  for (const Waiver& waiver : edit.catalog.waivers.all()) {
    if (lines.contains(waiver.line)) {
      erased.push_back(&waiver);
      found.insert(waiver.line);
    }
  }
  std::ranges::copy(cancellations_of(edit.catalog.waivers, erased), std::back_inserter(erased));
  erase_waivers(edit.file, erased);
  return found;
}

UseCaseResult<WaiveRemoveResult> waive_remove(const Project& project, const WaiveRemoveRequest& request,
                                              const Clock& clock, Diagnostics& diagnostics) {
  const WaiverFilter& filter = request.filter;
  if (!filter.names_waivers()) {
    return reject("name a test or a pattern, or choose the waivers with --bug, --expired or --dead");
  }
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  if (filter.dead && edit->catalog.lists.empty()) {
    return reject("--dead would remove every waiver, because the project has no test list here");
  }
  const WaiverLookup lookup(project, edit->catalog, date_of(clock.wall_time()));
  lookup.check(filter, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const Replacements replacements = plan_removal(lookup, filter);
  if (replacements.empty()) {
    // To find nothing expired or dead is the normal result of a scheduled job.
    if (filter.tests.empty() && filter.bugs.empty() && filter.scopes.empty()) {
      return WaiveRemoveResult{};
    }
    return reject(lookup.search.explain_nothing(filter));
  }
  replace_waivers(edit->file, replacements);
  if (const auto saved = edit->finish(project, request.dry_run); !saved) {
    return reject(saved.error().message);
  }
  return describe_removal(*edit, lookup.index, request.dry_run);
}

}  // namespace proctor
