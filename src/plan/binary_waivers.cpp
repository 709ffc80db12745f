#include "plan/binary_waivers.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "plan/ctest_entry.hpp"

namespace proctor {
namespace {

bool is_whole_binary(const RunnerKind& kind, const std::string& entry) {
  return kind.has_cases && !kind.has_node_ids && !selects_from_suite(kind) && !contains(entry, "::");
}

}  // namespace

bool lies_in_binary(const TestIndex& index, const std::string& name) {
  const size_t end = name.find("::");
  if (end == std::string::npos || end + 2 == name.size()) {
    return false;
  }
  const std::string entry = name.substr(0, end);
  if (index.listings(entry).empty()) {
    return false;
  }
  const auto& placements = index.placements(entry);
  if (placements.empty()) {
    const StageDefinition no_stage;
    return is_whole_binary(index.catalog().runner_for(entry, no_stage).kind, entry);
  }
  return std::ranges::any_of(placements, [&](const StagedEntry& placed) {
    return placed.runner != nullptr && is_whole_binary(placed.runner->kind, entry);
  });
}

std::vector<std::string> waiving_names(const RunnerKind& kind, const std::string& id) {
  return selects_from_suite(kind) ? std::vector{id} : enclosing_names(id);
}

CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const RunnerKind& kind,
                         const WaiverTarget& target) {
  if (kind.has_node_ids) {
    return case_waivers(waivers, entry, target);
  }
  CaseWaivers found;
  if (selects_from_suite(kind) && is_open_ctest_entry(entry)) {
    for (const Waiver& waiver : waivers.all()) {
      if (const Waiver* line = ctest_entry_may_hold(entry, waiver.test)
                                   ? deciding_line(waivers, waiver.test, target)
                                   : nullptr) {
        found.emplace(waiver.test, applied(line));
      }
    }
  } else if (is_whole_binary(kind, entry)) {
    for (const std::string& name : waivers.tests_starting_with(entry + "::")) {
      if (const Waiver* line = deciding_line(waivers, name, target)) {
        found.emplace(name, applied(line));
      }
    }
  }
  return found;
}

}  // namespace proctor
