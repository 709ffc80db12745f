#include "server/checkout/review.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "report/markdown_text.hpp"
#include "server/checkout/fewer_gpus.hpp"
#include "waivers/diff.hpp"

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

// Says how the stage of this name was weakened. Returns an empty text if it was not.
std::string weakening(const Catalog& old_catalog, const StageDefinition& before, const Catalog& now) {
  const auto found = std::ranges::find(now.definitions, before.name, &StageDefinition::name);
  if (found == now.definitions.end()) {
    return "removed";
  }
  const StageDefinition& after = *found;
  const auto devices = [](const StageDefinition& stage) {
    return stage.gpu_type.value_or(GpuType{}).devices;
  };
  if (after.disabled) {
    return "disabled";
  }
  if (after.gpu != before.gpu || after.gpus != before.gpus || after.nodes != before.nodes ||
      (!before.arch.empty() && after.arch != before.arch) || devices(after) != devices(before)) {
    return "moved to other hardware";
  }
  if (gives_fewer_gpus(old_catalog, before, now, after)) {
    return "moved to other hardware: 'resources' gives some of its tests fewer GPUs";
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
    std::string how = weakening(*required.catalog, wanted, *whole.catalog);
    if (how.empty() && shards[own.at(wanted.name)] < own.at(wanted.name)->shard_count()) {
      how = demotion(wanted, *own.at(wanted.name));
      how = how.empty() ? "not selected" : how;
    }
    const bool is_behind = !weakening(*required.catalog, wanted, fork).empty() ||
                           !demotion(wanted, *at_fork.at(wanted.name)).empty();
    if (!how.empty()) {
      lacking.push_back({wanted.name, "", is_behind ? "newer on the target; merge or rebase" : how});
    }
  }
  return lacking;
}

void note_missing(const Plan& full, const Plan& partial, Review& review) {
  std::map<std::string, size_t> counts;
  for (const PlannedStage& stage : partial.stages) {
    counts[stage.name] = stage.tests.size();
  }
  for (const PlannedStage& stage : full.stages) {
    if (counts[stage.name] < stage.tests.size()) {
      (counts[stage.name] == 0 ? review.missing : review.cut).push_back(stage.name);
    }
  }
}

// For each pair of an enabled stage and one of its tests: true unless the list itself waives the test.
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

// Names a change that can alter a stage's verdict although its tests stay the same.
std::string loosening(const StageDefinition& before, const StageDefinition& after) {
  return after.env != before.env                  ? "given another environment"
         : after.retry.times > before.retry.times ? "given more retries"
                                                  : "";
}

void note_stage_losses(const Catalog& fork, const Catalog& target, const Catalog& head, Review& review) {
  const auto own = by_name(head);
  const auto on_target = by_name(target);
  for (const StageDefinition& before : fork.definitions) {
    std::string how = weakening(fork, before, head);
    how = how.empty() ? demotion(before, *own.at(before.name)) : how;
    how = how.empty() ? loosening(before, *own.at(before.name)) : how;
    if (!how.empty() && !before.disabled && on_target.contains(before.name) &&
        !(how == "disabled" && on_target.at(before.name)->disabled)) {
      review.losses.push_back({before.name, "", how});
    }
  }
}

void note_test_losses(const Catalog& fork, const Catalog& target, const TestIndex& head, Review& review) {
  const auto own = by_name(head.catalog());
  const Coverage before = coverage_of(TestIndex(fork));
  const Coverage now = coverage_of(head);
  std::map<std::string, std::string> new_stages;
  for (const auto& [place, counts] : now) {
    if (counts && !before.contains(place)) {
      new_stages[place.second] = place.first;
    }
  }
  for (const auto& [place, counted_before] : before) {
    const auto& [name, test] = place;
    if (!own.contains(name) || own.at(name)->disabled) {
      continue;
    }
    if (!now.contains(place) && new_stages.contains(test)) {
      review.moves.push_back({name, test, "now in " + inline_code(new_stages.at(test))});
    } else if (!now.contains(place)) {
      review.losses.push_back({name, test, own.at(name)->is_step() ? "replaced" : "removed"});
    } else if (counted_before && !now.at(place)) {
      review.losses.push_back({name, test, "waived in its list"});
    }
  }
  for (const auto& [place, counts] : coverage_of(TestIndex(target))) {
    review.newer_tests += counts && !before.contains(place) && !now.contains(place) ? 1 : 0;
  }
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
  const WaiverDiff diff = diff_waivers(index, target.catalog.waivers, head.waivers);
  Review review{.target_unreadable = target.diagnostics.has_errors(),

                .edits_config = std::ranges::find(changed, k_config_file) != changed.end()};
  note_stage_losses(fork, target.catalog, head, review);
  note_test_losses(fork, target.catalog, index, review);
  note_waivers(diff, head, review);
  if (!planning.plan.full()) {
    note_missing(quiet_plan(head, {{}, changed, {}, diff.unwaived()}), planning.plan, review);
  }
  if (!review.target_unreadable) {
    const Plan required = quiet_plan(target.catalog, {{}, changed});
    // Unwaived tests are left out of this plan, because they bring in only a part of their stages.
    const Plan whole = quiet_plan(head, {planning.plan.full() ? flags : SelectionFlags{}, changed});
    review.lacking = lacking_stages(required, whole, fork);
    const auto on_target = by_name(target.catalog);
    for (const Review::Loss& loss : lacking_stages(required, quiet_plan(head, {{}, changed}), fork)) {
      if (weakening(target.catalog, *on_target.at(loss.stage), head).empty()) {
        review.unselected.push_back(loss.stage);
      }
    }
    review.exemption = required.empty() && !required.notes.empty() ? required.notes.front() : "";
  }
  return review;
}

}  // namespace proctor
