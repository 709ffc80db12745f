#include "bot/review.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "plan/waiver_diff.hpp"

namespace proctor {
namespace {

using DefinitionsByName = std::map<std::string, const StageDefinition*>;

DefinitionsByName by_name(const Catalog& catalog) {
  DefinitionsByName definitions;
  for (const StageDefinition& definition : catalog.definitions) {
    definitions[definition.name] = &definition;
  }
  return definitions;
}

Plan quiet_plan(const Catalog& catalog, const PlanInputs& inputs) {
  Diagnostics ignored;
  return make_plan(catalog, inputs, ignored);
}

// How a stage has become less than it was, under the same name; empty if it has not.
std::string weakening(const StageDefinition& before, const DefinitionsByName& now) {
  const auto found = now.find(before.name);
  if (found == now.end()) {
    return "removed";
  }
  const StageDefinition& after = *found->second;
  const auto devices = [](const StageDefinition& stage) {
    return stage.gpu_type.value_or(GpuType{}).devices;
  };
  if (after.disabled) {
    return "disabled";
  }
  if (after.gpu != before.gpu || after.gpus != before.gpus || after.nodes != before.nodes ||
      devices(after) != devices(before)) {
    return "moved to other hardware";
  }
  return after.is_step() && !before.is_step() ? "turned into a step" : "";
}

std::string demotion(const StageDefinition& before, const StageDefinition& after) {
  return after.on_demand && !before.on_demand                              ? "made on-demand"
         : after.phase != before.phase && after.phase == Phase::post_merge ? "moved to post-merge"
                                                                           : "";
}

std::vector<Review::Loss> lacking_stages(const Plan& required, const Plan& whole, const Catalog& fork) {
  std::map<const StageDefinition*, int> shards;
  for (const PlannedStage& stage : whole.stages) {
    ++shards[stage.definition];
  }
  const auto own = by_name(*whole.catalog);
  const auto at_fork = by_name(fork);
  std::vector<Review::Loss> lacking;
  std::set<const StageDefinition*> seen;
  for (const PlannedStage& stage : required.stages) {
    const StageDefinition& wanted = *stage.definition;
    if (wanted.disabled || !seen.insert(&wanted).second) {
      continue;
    }
    std::string how = weakening(wanted, own);
    if (how.empty() && shards[own.at(wanted.name)] < own.at(wanted.name)->shard_count()) {
      how = demotion(wanted, *own.at(wanted.name));
      how = how.empty() ? "not selected" : how;
    }
    const bool is_behind =
        !weakening(wanted, at_fork).empty() || !demotion(wanted, *at_fork.at(wanted.name)).empty();
    if (!how.empty()) {
      lacking.push_back({wanted.name, "", is_behind ? "newer on the target; merge or rebase" : how});
    }
  }
  return lacking;
}

std::vector<std::string> missing_stages(const Plan& full, const Plan& partial) {
  std::map<std::string, size_t> counts;
  for (const PlannedStage& stage : partial.stages) {
    counts[stage.name] = stage.tests.size();
  }
  std::vector<std::string> missing;
  for (const PlannedStage& stage : full.stages) {
    if (counts[stage.name] < stage.tests.size()) {
      missing.push_back(stage.name);
    }
  }
  return missing;
}

// For each stage that runs and each of its tests, whether its list leaves the test to count.
using Coverage = std::map<std::pair<std::string, std::string>, bool>;

Coverage coverage_of(const TestIndex& index) {
  const Catalog& catalog = index.catalog();
  Coverage coverage;
  for (const std::string& id : index.ids()) {
    for (const StagedEntry& placement : index.placements(id)) {
      const StageDefinition& stage = catalog.definition_of(catalog.stages[placement.stage]);
      if (!stage.disabled) {
        coverage[{stage.name, id}] = !placement.listed;
      }
    }
  }
  return coverage;
}

std::vector<Review::Loss> losses_since(const Catalog& fork, const Catalog& target, const TestIndex& head) {
  const auto own = by_name(head.catalog());
  const auto on_target = by_name(target);
  std::vector<Review::Loss> losses;
  for (const StageDefinition& before : fork.definitions) {
    std::string how = weakening(before, own);
    how = how.empty() ? demotion(before, *own.at(before.name)) : how;
    if (!how.empty() && !before.disabled && on_target.contains(before.name)) {
      losses.push_back({before.name, "", how});
    }
  }
  const Coverage now = coverage_of(head);
  for (const auto& [place, counted_before] : coverage_of(TestIndex(fork))) {
    const auto stage = own.find(place.first);
    const auto found = now.find(place);
    if (stage == own.end() || stage->second->disabled) {
      continue;
    }
    if (found == now.end()) {
      losses.push_back({place.first, place.second, stage->second->is_step() ? "replaced" : "removed"});
    } else if (counted_before && !found->second) {
      losses.push_back({place.first, place.second, "waived in its list"});
    }
  }
  return losses;
}

void note_waivers(const WaiverDiff& diff, const Catalog& catalog, Review& review) {
  for (const LineChange& change : diff.lines) {
    if (change.before != nullptr) {
      review.removed_waivers.push_back(change.before->line);
    }
    if (change.after != nullptr) {
      review.added_waivers.push_back(change.after->line);
    }
  }
  for (const auto& [stage, tests] : diff.unwaived()) {
    for (const std::string& test : tests) {
      review.unwaived.push_back({catalog.stages[stage].name, test});
    }
  }
}

}  // namespace

Review review_changes(const Planning& planning, const SelectionFlags& flags, const ReadCatalog& target,
                      const Catalog& fork) {
  const Catalog& head = *planning.catalog;
  const auto& changed = planning.changed_paths;
  const TestIndex index(head);
  const WaiverDiff diff = diff_waivers(index, planning.target_waivers, head.waivers);
  Review review{.target_unreadable = target.diagnostics.has_errors(),
                .losses = losses_since(fork, target.catalog, index),
                .edits_config = std::ranges::find(changed, k_config_file) != changed.end()};
  note_waivers(diff, head, review);
  if (!planning.plan.full()) {
    review.missing = missing_stages(quiet_plan(head, {{}, changed, {}, diff.unwaived()}), planning.plan);
  }
  if (!review.target_unreadable) {
    const Plan required = quiet_plan(target.catalog, {{}, changed});
    // Without the unwaived tests, which bring in only a part of their stages.
    const Plan whole = quiet_plan(head, {planning.plan.full() ? flags : SelectionFlags{}, changed});
    review.lacking = lacking_stages(required, whole, fork);
    review.exemption = required.empty() && !required.notes.empty() ? required.notes.front() : "";
  }
  return review;
}

}  // namespace proctor
