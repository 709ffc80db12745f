#include "waivers/trial.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/wildcard.hpp"
#include "plan/hardware_names.hpp"

namespace proctor {
namespace {

// Finds the entries that may share a process. A process serves one runner, in all the shards of a stage.
class SharedProcesses {
 public:
  struct Group {
    std::shared_ptr<std::map<std::string, std::set<std::string>>> by_name =
        std::make_shared<std::map<std::string, std::set<std::string>>>();
    TestsByStage by_index;
    std::set<std::string> entries;
    bool has_split_entry = false;  // whose parts may share a process with each other
  };

  explicit SharedProcesses(const Catalog& catalog) : m_catalog(catalog) {}

  // Returns null if the entry has its process to itself.
  const Group* group_of(const Occurrence& occurrence) {
    const size_t definition = m_catalog.stages[occurrence.placement->stage].definition;
    const auto [found, is_new] = m_groups.try_emplace(definition);
    if (is_new) {
      found->second = groups_in(definition, m_catalog.stages[occurrence.placement->stage]);
    }
    const Group& group = found->second[occurrence.placement->runner];
    return (group.entries.size() > 1 || group.has_split_entry) &&
                   group.entries.contains(occurrence.match.entry)
               ? &group
               : nullptr;
  }

 private:
  std::map<const Runner*, Group> groups_in(size_t definition, const Stage& any_shard) const {
    std::map<const Runner*, Group> groups;
    const auto shards = tests_by_shard(m_catalog, m_catalog.definition_of(any_shard));
    for (size_t index = 0; index < m_catalog.stages.size(); ++index) {
      const Stage& stage = m_catalog.stages[index];
      if (stage.definition != definition) {
        continue;
      }
      for (const PlannedTest& test : shards[static_cast<size_t>(stage.shard)]) {
        if ((test.may_share_process() || test.split != Split::none) && !test.always_skipped()) {
          Group& group = groups[test.runner];
          group.has_split_entry = group.has_split_entry || test.split != Split::none;
          (*group.by_name)[stage.name].insert(test.id);
          group.by_index[index].insert(test.id);
          group.entries.insert(test.id);
        }
      }
    }
    return groups;
  }

  const Catalog& m_catalog;
  std::map<size_t, std::map<const Runner*, Group>> m_groups;  // by the stage's definition
};

bool is_named(const Catalog& catalog, const Stage& stage, const std::vector<std::string>& patterns) {
  return any_wildcard_matches(patterns, stage.name) ||
         any_wildcard_matches(patterns, catalog.definition_of(stage).name);
}

std::string trial_obstacle(const StageDefinition& stage, const Occurrence& occurrence,
                           const std::optional<std::vector<Gpu>>& gpus) {
  if (stage.disabled) {
    return "is disabled: " + *stage.disabled;
  }
  const auto& device = occurrence.device;
  if (device && !gpus) {
    return fmt::format("is waived on {}, and the cluster may give it any GPU", device->name());
  }
  if (device &&
      (gpus->empty() || !std::ranges::all_of(*gpus, [&](const Gpu& gpu) { return device->covers(gpu); }))) {
    return fmt::format("is waived on {}; this machine has {}", device->name(), describe(*gpus));
  }
  return occurrence.match.whole() || occurrence.placement->runner->kind.has_cases
             ? ""
             : fmt::format("has no pytest runner for '{}'", occurrence.match.entry);
}

}  // namespace

void TrialStages::check(const Catalog& catalog, Diagnostics& diagnostics) const {
  std::vector<std::string> names;
  std::ranges::transform(catalog.stages, std::back_inserter(names), &Stage::name);
  for (const auto& [flag, values] :
       {std::pair{"--stage-list", &stage_list}, {"--exclude-stage", &exclude_stage}}) {
    for (const std::string& pattern : list_items(*values)) {
      if (std::ranges::none_of(catalog.stages,
                               [&](const Stage& stage) { return is_named(catalog, stage, {pattern}); })) {
        diagnostics.error(
            {}, fmt::format("{}: no stage matches '{}'{}", flag, pattern, suggestion(pattern, names)));
      }
    }
  }
  for (const std::string& type : list_items(gpu_type)) {
    if (std::ranges::none_of(catalog.definitions,
                             [&](const StageDefinition& stage) { return has_gpu_type(stage, type); })) {
      diagnostics.error({}, fmt::format("--gpu-type: no stage has the GPU type '{}'{}", type,
                                        gpu_type_hint(catalog, type)));
    }
  }
}

std::string TrialStages::excluding_flag(const Catalog& catalog, const Stage& stage) const {
  const auto is_its_type = [&](const std::string& type) {
    return has_gpu_type(catalog.definition_of(stage), type);
  };
  if (!stage_list.empty() && !is_named(catalog, stage, list_items(stage_list))) {
    return "--stage-list";
  }
  if (!gpu_type.empty() && std::ranges::none_of(list_items(gpu_type), is_its_type)) {
    return "--gpu-type";
  }
  return is_named(catalog, stage, list_items(exclude_stage)) ? "--exclude-stage" : "";
}

TrialPlan plan_trials(const Catalog& catalog, const std::vector<Waiver>& waivers,
                      const std::optional<std::vector<Gpu>>& gpus, const TrialStages& stages,
                      TrialExtent extent, Diagnostics& diagnostics) {
  const TestIndex index(catalog);
  TrialPlan result;
  PlanInputs inputs{
      .flags = {.here = gpus.has_value()}, .gpus = gpus.value_or(std::vector<Gpu>{}), .unwaived_alone = true};
  SharedProcesses processes(catalog);
  std::set<const SharedProcesses::Group*> groups;
  for (const Waiver& waiver : waivers) {
    auto& trials = result.trials.emplace_back();
    for (const Occurrence& occurrence : occurrences_of(index, waiver)) {
      const Stage& stage = catalog.stages[occurrence.placement->stage];
      Trial& trial = trials.emplace_back(
          Trial{.stage = stage.name,
                .test = occurrence.match.entry,
                .part = occurrence.match.whole() ? "" : occurrence.match.subject,
                .obstacle = trial_obstacle(catalog.definition_of(stage), occurrence, gpus),
                .has_cases = occurrence.placement->runner->kind.has_node_ids});
      if (const std::string flag = stages.excluding_flag(catalog, stage); !flag.empty()) {
        trial.obstacle = "is left out by " + flag;
      }
      if (!trial.obstacle.empty()) {
        continue;
      }
      inputs.unwaived[occurrence.placement->stage].insert(trial.test);
      if (const auto* group = processes.group_of(occurrence)) {
        trial.neighbours = group->by_name;
        groups.insert(group);
      }
    }
  }
  if (extent == TrialExtent::entries_and_neighbours) {
    for (const auto* group : groups) {
      for (const auto& [stage, entries] : group->by_index) {
        inputs.unwaived[stage].insert(entries.begin(), entries.end());
      }
    }
  }
  result.plan = make_plan(catalog, inputs, diagnostics);
  result.plan.partial_flags = {"waive verify"};
  result.plan.notes.clear();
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
