#include "evidence/gate/changed_tests.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "waivers/diff.hpp"

namespace proctor {
namespace {

std::optional<Marker> marker_of(const PlannedTest& test) {
  return test.waiver ? std::optional(test.waiver->marker) : std::nullopt;
}

// An entry with its marker, on some hardware.
using HardwarePlace = std::tuple<std::string, std::optional<Marker>, std::string, int, int, std::string>;

HardwarePlace hardware_place(const StageDefinition& stage, const PlannedTest& test) {
  return {test.id, marker_of(test), stage.gpu, stage.gpus, stage.nodes, stage.arch};
}

std::vector<EditedList> edited_lists(const Catalog& target, const Catalog& head) {
  std::set<std::string> staged;
  for (const StageDefinition& stage : head.definitions) {
    staged.insert(stage.list);
  }
  const auto for_each_entry = [](const TestList& list, const auto& visit) {
    for (const Block& block : list.blocks) {
      std::ranges::for_each(block.entries, visit);
    }
  };
  std::vector<EditedList> lists;
  for (const auto& [name, list] : head.lists) {
    if (staged.contains(name)) {
      continue;
    }
    std::set<std::string> seen;
    if (const auto before = target.lists.find(name); before != target.lists.end()) {
      for_each_entry(before->second, [&](const Entry& entry) { seen.insert(entry.written); });
    }
    EditedList edited{name};
    for_each_entry(list, [&](const Entry& entry) {
      if (entry.marker != Marker::skip && seen.insert(entry.written).second) {
        edited.entries.push_back(entry.id);
      }
    });
    if (!edited.entries.empty()) {
      lists.push_back(std::move(edited));
    }
  }
  return lists;
}

}  // namespace

void for_each_placed_test(const Catalog& catalog, const PlacedTestVisitor& visit,
                          const std::function<bool(const StageDefinition&)>& wanted) {
  std::vector<std::vector<std::vector<PlannedTest>>> shards(catalog.definitions.size());
  for (size_t index = 0; index < catalog.stages.size(); ++index) {
    const Stage& stage = catalog.stages[index];
    const StageDefinition& definition = catalog.definition_of(stage);
    if (wanted && !wanted(definition)) {
      continue;
    }
    auto& tests = shards[stage.definition];
    if (tests.empty()) {
      tests = tests_by_shard(catalog, definition);
    }
    for (const PlannedTest& test : tests[static_cast<size_t>(stage.shard)]) {
      visit(index, definition, test);
    }
  }
}

ChangedTests find_changed_tests(const Catalog& target, const Catalog& head) {
  ChangedTests changed{.edited_lists = edited_lists(target, head)};
  std::map<TestKey, std::optional<Marker>> markers_before;
  std::set<HardwarePlace> places_before;
  for_each_placed_test(target, [&](size_t /*index*/, const StageDefinition& stage, const PlannedTest& test) {
    const TestKey entry = key_of(stage, test).entry();
    markers_before[entry] = marker_of(test);
    places_before.insert(hardware_place(stage, test));
    if (!stage.disabled && !test.always_skipped()) {
      changed.on_target.insert(entry);
    }
  });
  for_each_placed_test(head, [&](size_t index, const StageDefinition& stage, const PlannedTest& test) {
    const auto marker = marker_of(test);
    if (stage.is_step() || stage.disabled || marker == Marker::skip) {
      return;
    }
    const TestKey entry = key_of(stage, test).entry();
    const auto before = markers_before.find(entry);
    const bool is_added =
        before == markers_before.end() && !places_before.contains(hardware_place(stage, test));
    const bool is_unmarked =
        before != markers_before.end() && before->second && (!marker || before->second == Marker::skip);
    if (is_unmarked) {
      changed.unmarked[index].insert(test.id);
    }
    if ((is_added || is_unmarked) && marker != Marker::unstable) {
      changed.repeated.insert(entry);
    }
  });
  // This adds the entries that are unwaived only for some of their cases, or only on some devices.
  const TestIndex index(head);
  const WaiverDiff diff = diff_waivers(index, target.waivers, head.waivers);
  for (const EffectChange& change : diff.effects) {
    for (size_t i = 0; change.unwaives() && change.after != Marker::unstable && i < change.occurrences.size();
         ++i) {
      const Occurrence& occurrence = change.occurrences[i];
      changed.repeated.insert(
          {head.definition_of(head.stages[occurrence.placement->stage]).name, occurrence.match.entry});
    }
  }
  return changed;
}

}  // namespace proctor
