#include "waivers/effect.hpp"

#include <algorithm>
#include <unordered_set>

namespace proctor {
namespace {

WaiverTarget target_at(const Catalog& catalog, const Spot& spot) {
  const Stage& stage = catalog.stages[spot.placement->stage];
  return waiver_target(catalog.definition_of(stage), stage.name, spot.sm);
}

std::vector<std::string> names_at(const Catalog& catalog, const std::vector<Spot>& spots, bool with_device) {
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (const Spot& spot : spots) {
    const std::string& stage = catalog.stages[spot.placement->stage].name;
    const std::string name = with_device && spot.sm ? stage + " on " + architecture_scope(*spot.sm) : stage;
    if (!seen.contains(stage) && seen.insert(name).second) {
      names.push_back(name);
    }
  }
  return names;
}

}  // namespace

std::vector<Spot> spots_of(const TestIndex& index, const std::string& name,
                           const std::vector<const Waiver*>& lines) {
  std::set<int> devices;
  for (const Waiver* line : lines) {
    if (const auto sm = scope_sm(line->scope)) {
      devices.insert(*sm);
    }
  }
  std::vector<Spot> spots;
  for (const Holder& holder : index.holders(name)) {
    for (const StagedEntry& placement : index.placements(holder.entry)) {
      spots.push_back({holder, &placement});
      const bool device_is_unknown = !target_at(index.catalog(), spots.back()).sm;
      for (const int sm : device_is_unknown ? devices : std::set<int>{}) {
        spots.push_back({holder, &placement, sm});
      }
    }
  }
  std::ranges::stable_sort(spots, {}, [](const Spot& spot) { return spot.placement->stage; });
  return spots;
}

bool covers(const Catalog& catalog, const Waiver& waiver, const Spot& spot) {
  return in_scope(waiver, target_at(catalog, spot));
}

std::vector<Spot> spots_of(const TestIndex& index, const Waiver& waiver) {
  auto spots = spots_of(index, waiver.test, {&waiver});
  std::erase_if(spots, [&](const Spot& spot) { return !covers(index.catalog(), waiver, spot); });
  return spots;
}

const Waiver* line_at(const TestIndex& index, const Waivers& waivers, const Spot& spot,
                      const Waiver* ignored) {
  const WaiverTarget target = target_at(index.catalog(), spot);
  const Holder& holder = spot.holder;
  const Waiver* outer = deciding_line(waivers, holder.entry, target, ignored);
  if ((outer != nullptr && outer->marker == Marker::skip) ||
      (holder.whole() && !index.holds_cases(holder.entry))) {
    return outer;
  }
  for (const std::string& name : enclosing_names(holder.subject)) {
    if (const Waiver* inner = deciding_line(waivers, name, target, ignored)) {
      return inner->marker || outer == nullptr ? inner : outer;
    }
  }
  return outer;
}

std::optional<AppliedWaiver> waiver_at(const TestIndex& index, const Waivers& waivers, const Spot& spot) {
  const Waiver* line = line_at(index, waivers, spot);
  const auto& listed = spot.placement->listed;
  const bool entry_never_starts = is_skip(listed) && line != nullptr && line->test != spot.holder.entry;
  return applied(line) && !entry_never_starts ? applied(line) : listed;
}

std::vector<std::string> spot_names(const Catalog& catalog, const std::vector<Spot>& spots) {
  return names_at(catalog, spots, true);
}

std::vector<std::string> stage_names(const Catalog& catalog, const std::vector<Spot>& spots) {
  return names_at(catalog, spots, false);
}

}  // namespace proctor
