#include "plan/advice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "plan/selection.hpp"
#include "plan/stage_order.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_advised = 3;

// Groups the stages that only a further flag would select, by that flag. A sharded stage is named once.
std::map<std::string, std::vector<std::string>> stages_by_missing_flag(const Plan& plan,
                                                                       const SelectionFlags& flags,
                                                                       const ReasonsByStage& ruled_out) {
  const Catalog& catalog = *plan.catalog;
  std::set<const StageDefinition*> seen;
  std::ranges::transform(plan.stages, std::inserter(seen, seen.end()), &PlannedStage::definition);
  std::map<std::string, std::vector<std::string>> by_flag;
  for (size_t index = 0; flags.stage_list.empty() && flags.tests.empty() && index < ruled_out.size();
       ++index) {
    const Stage& stage = catalog.stages[index];
    const StageDefinition& definition = catalog.definition_of(stage);
    if (ruled_out[index] || definition.disabled || !passes_filters(definition, flags) ||
        is_excluded_stage(catalog, stage, flags) || !seen.insert(&definition).second) {
      continue;
    }
    const std::string flag = flag_that_selects(definition, flags);
    if (definition.on_demand || !contains(flag, " ")) {
      by_flag[flag.substr(0, flag.find(' '))].push_back(definition.name);
    }
  }
  return by_flag;
}

std::map<std::string, size_t> stage_indices(const Catalog& catalog) {
  std::map<std::string, size_t> indices;
  for (const Stage& stage : catalog.stages) {
    indices.emplace(stage.name, indices.size());
  }
  return indices;
}

}  // namespace

std::vector<std::string> advise_on_here(const Plan& plan, const SelectionFlags& flags,
                                        const std::vector<Gpu>& gpus) {
  const Catalog& catalog = *plan.catalog;
  std::vector<std::string> advice;
  for (const auto& [flag, stages] :
       stages_by_missing_flag(plan, flags, reasons_not_here(catalog, gpus, false))) {
    advice.push_back(
        fmt::format("With {}, this machine could also serve {}", flag, join_some(stages, k_most_advised)));
  }
  const auto not_on_any_gpu = reasons_not_here(catalog, gpus, true);
  const auto indices = stage_indices(catalog);
  std::vector<std::string> borrowed;
  for (const Plan::LeftOut& left_out : plan.not_here) {
    const size_t stage = indices.at(left_out.stage);
    if (!not_on_any_gpu[stage] && !catalog.definition_of(catalog.stages[stage]).disabled) {
      borrowed.push_back(left_out.stage);
    }
  }
  if (!borrowed.empty()) {
    advice.push_back(fmt::format("With --any-gpu, this machine could try the tests of {}",
                                 join_some(borrowed, k_most_advised)));
  }
  return advice;
}

std::optional<std::string> explain_idle_plan(const Plan& plan, const std::optional<std::vector<Gpu>>& gpus) {
  size_t tests = 0;
  std::vector<std::string> starting;
  for (const PlannedStage& stage : plan.stages) {
    tests += stage.only_needed ? 0 : stage.tests.size();
    if (!stage.only_needed && !std::ranges::all_of(stage.tests, &PlannedTest::always_skipped)) {
      starting.push_back(stage.name);
    }
  }
  if (tests == 0) {
    return std::nullopt;
  }
  if (starting.empty()) {
    return fmt::format("No selected test runs, because {} waived; add --ignore-waivers to run {}",
                       tests == 1 ? "it is" : fmt::format("all {} are", tests), tests == 1 ? "it" : "them");
  }
  if (!gpus) {
    return std::nullopt;
  }
  const auto indices = stage_indices(*plan.catalog);
  const auto serves_one = [&](const ReasonsByStage& reasons) {
    return std::ranges::any_of(starting, [&](const std::string& name) { return !reasons[indices.at(name)]; });
  };
  const auto not_here = reasons_not_here(*plan.catalog, *gpus, false);
  if (serves_one(not_here) || !serves_one(reasons_not_here(*plan.catalog, *gpus, true))) {
    return std::nullopt;
  }
  return fmt::format("No selected test can run here, because {} {}; add --any-gpu to try these GPUs",
                     starting.front(), *not_here[indices.at(starting.front())]);
}

std::string explain_empty_plan(const Plan& plan, const SelectionFlags& flags) {
  const Catalog& catalog = *plan.catalog;
  if (catalog.stages.empty()) {
    return "the project defines no stage; add a stage file, or run a list with --list";
  }
  if (!plan.stages.empty()) {
    const PlannedStage& first = plan.stages.front();
    return fmt::format("every selected stage is disabled ({}: {})", first.name, *first.definition->disabled);
  }
  if (!plan.not_here.empty()) {
    return fmt::format("this machine can serve none of the selected stages ({} {})",
                       plan.not_here.front().stage, plan.not_here.front().reason) +
           (plan.notes.empty() ? "" : ". " + join(plan.notes, ". "));
  }
  if (!plan.notes.empty()) {
    return plan.notes.front();
  }
  std::string text = !flags.exclude_stage.empty() || !flags.excluded_tests.empty()
                         ? "nothing is left after the exclusions"
                     : flags.names_stages() ? "no stage passes all the flags"
                                            : "no stage runs by default";
  const auto by_flag = stages_by_missing_flag(plan, flags, ReasonsByStage(catalog.stages.size()));
  for (const auto& [flag, stages] : by_flag) {
    text += fmt::format("; {} would select {}", flag, join_some(stages, k_most_advised));
  }
  return by_flag.empty() ? text + "; 'proctor stages' shows when each stage runs" : text;
}

}  // namespace proctor
