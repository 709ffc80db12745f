#include "waivers/effect.hpp"

#include <algorithm>
#include <unordered_set>

#include "plan/binary_waivers.hpp"

namespace proctor {
namespace {

WaiverTarget target_at(const Catalog& catalog, const Occurrence& occurrence) {
  const Stage& stage = catalog.stages[occurrence.placement->stage];
  const StageDefinition& definition = catalog.definition_of(stage);
  return occurrence.device ? waiver_target(definition, stage.name, occurrence.device->example(),
                                           catalog.config.project.gpu_types)
                           : waiver_target(definition, stage.name);
}

std::vector<std::string> names_at(const Catalog& catalog, const std::vector<Occurrence>& occurrences,
                                  bool with_device) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (const Occurrence& occurrence : occurrences) {
    const std::string& stage = catalog.stages[occurrence.placement->stage].name;
    const std::string name =
        with_device && occurrence.device ? stage + " on " + occurrence.device->name() : stage;
    if (!seen.contains(stage) && seen.insert(name).second) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

std::vector<Occurrence> occurrences_of(const TestIndex& index, const std::string& name,
                                       const std::vector<const Waiver*>& lines) {
  const Catalog& catalog = index.catalog();
  std::vector<Occurrence> occurrences;
  for (const EntryMatch& match : index.entry_matches(name)) {
    for (const StagedEntry& placement : index.placements(match.entry)) {
      occurrences.push_back({match, &placement});
      const StageDefinition& stage = catalog.definition_of(catalog.stages[placement.stage]);
      for (const DeviceScope& device : device_scopes(lines, stage, catalog.config.project.gpu_types)) {
        occurrences.push_back({match, &placement, device, device.example().sm()});
      }
    }
  }
  std::ranges::stable_sort(occurrences, {},
                           [](const Occurrence& occurrence) { return occurrence.placement->stage; });
  return occurrences;
}

bool covers(const Catalog& catalog, const Waiver& waiver, const Occurrence& occurrence) {
  return in_scope(waiver, target_at(catalog, occurrence));
}

std::vector<Occurrence> occurrences_of(const TestIndex& index, const Waiver& waiver) {
  auto occurrences = occurrences_of(index, waiver.test, {&waiver});
  std::erase_if(occurrences,
                [&](const Occurrence& occurrence) { return !covers(index.catalog(), waiver, occurrence); });
  return occurrences;
}

const Waiver* line_at(const TestIndex& index, const Waivers& waivers, const Occurrence& occurrence,
                      const Waiver* ignored) {
  const WaiverTarget target = target_at(index.catalog(), occurrence);
  const EntryMatch& match = occurrence.match;
  const Waiver* outer = deciding_line(waivers, match.entry, target, ignored);
  if ((outer != nullptr && outer->marker == Marker::skip) ||
      (match.whole() && !index.holds_cases(match.entry))) {
    return outer;
  }
  for (const std::string& name : waiving_names(occurrence.placement->runner->kind, match.subject)) {
    if (const Waiver* inner = deciding_line(waivers, name, target, ignored)) {
      return inner->marker || outer == nullptr ? inner : outer;
    }
  }
  return outer;
}

std::optional<AppliedWaiver> waiver_at(const TestIndex& index, const Waivers& waivers,
                                       const Occurrence& occurrence) {
  const Waiver* line = line_at(index, waivers, occurrence);
  const auto& listed = occurrence.placement->listed;
  const bool entry_never_starts = is_skip(listed) && line != nullptr && line->test != occurrence.match.entry;
  return applied(line) && !entry_never_starts ? applied(line) : listed;
}

std::vector<std::string> occurrence_names(const Catalog& catalog,
                                          const std::vector<Occurrence>& occurrences) {
  return names_at(catalog, occurrences, true);
}

std::vector<std::string> stage_names(const Catalog& catalog, const std::vector<Occurrence>& occurrences) {
  return names_at(catalog, occurrences, false);
}

}  // namespace proctor
