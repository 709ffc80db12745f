#include "app/waive/remove.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "app/waive_file.hpp"
#include "base/text.hpp"
#include "waivers/filter.hpp"

namespace proctor {
namespace {

ProvingRun proving_run(const Catalog& catalog, const WaiverDiff& diff) {
  ProvingRun run;
  for (const auto& [stage, tests] : diff.unwaived()) {
    if (!catalog.definition_of(catalog.stages[stage]).disabled) {
      run.stages.push_back(catalog.stages[stage].name);
      run.entries.insert(tests.begin(), tests.end());
    }
  }
  return run;
}

// For each removed test, finds the lines that still name it, and the broader lines that still cover it.
std::set<std::pair<std::string, const Waiver*>> remaining_waivers(const TestIndex& index,
                                                                  const std::vector<const Waiver*>& removed,
                                                                  const Waivers& after) {
  std::set<std::pair<std::string, const Waiver*>> remaining;
  for (const Waiver* waiver : removed) {
    auto lines = after.naming(waiver->test);
    for (const auto& covered : occurrences_of(index, *waiver)) {
      lines.push_back(line_at(index, after, covered));
    }
    for (const Waiver* line : lines) {
      if (line != nullptr && line->marker) {
        remaining.emplace(waiver->test, line);
      }
    }
  }
  return remaining;
}

// A test without a line of its own may be waived by a broader line, or by a marker in its list.
std::string mention_indirect_waiver(const Catalog& catalog, const std::optional<std::string>& test) {
  if (!test || !catalog.waivers.naming(*test).empty()) {
    return "";
  }
  const TestIndex index(catalog);
  for (const auto& use : occurrences_of(index, *test, {})) {
    if (const auto waiver = waiver_at(index, catalog.waivers, use)) {
      return fmt::format(" (it is waived by {})", to_string(waiver->where));
    }
  }
  return "";
}

WaiveRemoveResult describe_removal(const WaiveEdit& edit, const std::vector<const Waiver*>& removed,
                                   bool dry_run) {
  const TestIndex index(edit.catalog);
  WaiveRemoveResult result;
  std::vector<Waiver> kept;
  for (const Waiver& waiver : edit.catalog.waivers.all()) {
    (std::ranges::binary_search(removed, &waiver) ? result.removed : kept).push_back(waiver);
  }
  // A dry run leaves the file as it is, so the remaining lines keep their old numbers.
  const Waivers after = dry_run ? Waivers(std::move(kept)) : waivers_in(edit.file, edit.name);
  for (const auto& [test, line] : remaining_waivers(index, removed, after)) {
    result.still_waived.push_back({test, *line});
  }
  const WaiverDiff diff = diff_waivers(index, edit.catalog.waivers, after);
  result.changes = test_changes(edit.catalog, diff);
  result.proof = proving_run(edit.catalog, diff);
  return result;
}

}  // namespace

std::string ProvingRun::bot_command() const {
  return stages.empty() ? "" : fmt::format("/bot run --stage-list \"{}\"", join(stages, ","));
}

std::vector<std::string> ProvingRun::arguments() const {
  constexpr size_t k_most_named = 10;
  std::vector<std::string> words{"run", "--stage-list", join(stages, ",")};
  if (entries.size() <= k_most_named) {
    for (const std::string& entry : entries) {
      words.insert(words.end(), {"--test", entry});
    }
  }
  return words;
}

UseCaseResult<WaiveRemoveResult> waive_remove(const Project& project, const WaiveRemoveRequest& request,
                                              Diagnostics& diagnostics) {
  const WaiverFilter& filter = request.filter;
  if (!filter.test && !filter.bug) {
    return reject("name a test or a pattern, or a bug with --bug TEXT");
  }
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const auto removed = filter.apply(edit->catalog.waivers);
  if (removed.empty()) {
    return reject(filter.explain_nothing(edit->catalog.waivers) +
                  mention_indirect_waiver(edit->catalog, filter.test));
  }
  erase_waivers(edit->file, removed);
  if (const auto saved = request.dry_run ? Result<>{} : edit->save(project); !saved) {
    return reject(saved.error().message);
  }
  edit->lock.reset();
  return describe_removal(*edit, removed, request.dry_run);
}

}  // namespace proctor
