#include "waivers/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/shell_words.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

// Returns an entry for only the waived cases, with the original entry's options, so that its other cases do
// not run.
std::string part_of_entry(const EntryMatch& match) {
  const auto words = parse_pytest_entry(match.entry).value_or(PytestEntry{}).option_words();
  return words.empty() ? match.subject : match.subject + " " + quote_words(words);
}

std::string trial_obstacle(const StageDefinition& stage, const Occurrence& occurrence,
                           const std::optional<std::vector<Gpu>>& gpus) {
  if (stage.disabled) {
    return "is disabled: " + *stage.disabled;
  }
  if (occurrence.sm && !gpus) {
    return fmt::format("is waived on {}, and the cluster may give it any GPU",
                       architecture_scope(*occurrence.sm));
  }
  if (occurrence.sm &&
      !std::ranges::all_of(*gpus, [&](const Gpu& gpu) { return gpu.sm() == occurrence.sm; })) {
    return fmt::format("is waived on {}; this machine has {}", architecture_scope(*occurrence.sm),
                       describe(*gpus));
  }
  return occurrence.match.whole() || occurrence.placement->runner->kind.has_cases
             ? ""
             : fmt::format("has no pytest runner for '{}'", occurrence.match.entry);
}

}  // namespace

TrialPlan plan_trials(const Catalog& catalog, const std::vector<Waiver>& waivers,
                      const std::optional<std::vector<Gpu>>& gpus, Diagnostics& diagnostics) {
  const TestIndex index(catalog);
  TrialPlan result;
  PlanInputs inputs{
      .flags = {.here = gpus.has_value()}, .gpus = gpus.value_or(std::vector<Gpu>{}), .unwaived_alone = true};
  std::map<std::string, std::map<std::string, PlannedTest>> parts;  // by stage and id
  for (const Waiver& waiver : waivers) {
    auto& trials = result.trials.emplace_back();
    for (const Occurrence& occurrence : occurrences_of(index, waiver)) {
      const Stage& stage = catalog.stages[occurrence.placement->stage];
      const bool inside = !occurrence.match.whole();
      const Trial& trial = trials.emplace_back(
          Trial{stage.name, inside ? part_of_entry(occurrence.match) : occurrence.match.entry, inside,
                trial_obstacle(catalog.definition_of(stage), occurrence, gpus)});
      if (trial.obstacle.empty()) {
        inputs.unwaived[occurrence.placement->stage].insert(trial.test);
      }
      if (trial.obstacle.empty() && inside) {
        parts[stage.name][trial.test] = {.id = trial.test,
                                         .where = waiver.where,
                                         .runner = occurrence.placement->runner,
                                         .timeout = occurrence.placement->timeout};
      }
    }
  }
  result.plan = make_plan(catalog, inputs, diagnostics);
  result.plan.partial_flags = {"waive verify"};
  result.plan.notes.clear();
  for (PlannedStage& stage : result.plan.stages) {
    auto& extra = parts[stage.name];
    std::ranges::for_each(stage.tests, [&](const PlannedTest& test) { extra.erase(test.id); });
    std::ranges::transform(extra, std::back_inserter(stage.tests),
                           [](const auto& pair) { return pair.second; });
  }
  std::map<std::string, std::string> reasons_by_stage;
  for (const Plan::LeftOut& stage : result.plan.not_here) {
    reasons_by_stage[stage.stage] = stage.reason;
  }
  for (auto& trials : result.trials) {
    for (Trial& trial : trials) {
      trial.obstacle = trial.obstacle.empty() ? reasons_by_stage[trial.stage] : trial.obstacle;
    }
  }
  return result;
}

}  // namespace proctor
