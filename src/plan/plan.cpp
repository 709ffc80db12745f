#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "plan/advice.hpp"
#include "plan/any_gpu.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/facts.hpp"
#include "plan/selection.hpp"
#include "plan/stage_order.hpp"
#include "plan/test_filter.hpp"

namespace proctor {
namespace {

void drop_waivers(PlannedStage& stage) {
  stage.ignores_waivers = true;
  for (PlannedTest& test : stage.tests) {
    test.waiver.reset();
    test.device_waivers.clear();
  }
}

class Planner {
 public:
  Planner(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics)
      : m_catalog(catalog),
        m_inputs(inputs),
        m_diagnostics(diagnostics),
        m_order(dependency_order(catalog)),
        m_needed_by(catalog.stages.size()),
        m_tests(catalog.definitions.size()) {}

  Plan plan() && {
    check_flags(m_inputs.flags, m_diagnostics);
    Selection selection = select_stages(m_catalog, m_inputs.flags, m_inputs.changed_paths, m_diagnostics);
    m_choices = std::move(selection.choices);
    m_plan = {.catalog = &m_catalog,
              .partial_flags = m_inputs.flags.partial_flags(),
              .pytest_arguments = m_inputs.flags.pytest_arguments,
              .notes = selection.notes,
              .imports_only_planned = !m_inputs.flags.excluded_tests.empty()};
    narrow_to_tests();
    add_unwaived();
    add_tests_to_run_again();
    if (m_inputs.flags.here) {
      keep_runnable_here();
    }
    mark_needed();
    add_planned_stages();
    check_definitions();
    if (m_inputs.flags.here) {
      std::ranges::move(advise_on_here(m_plan, m_inputs.flags, m_inputs.gpus),
                        std::back_inserter(m_plan.notes));
    }
    return std::move(m_plan);
  }

 private:
  const StageDefinition& definition(size_t stage) const {
    return m_catalog.definition_of(m_catalog.stages[stage]);
  }
  const std::vector<size_t>& needs(size_t stage) const {
    return m_catalog.needs[m_catalog.stages[stage].definition];
  }

  std::vector<PlannedTest>& tests(size_t stage) {
    auto& shards = m_tests[m_catalog.stages[stage].definition];
    if (shards.empty()) {
      shards = tests_by_shard(m_catalog, definition(stage));
    }
    return shards[static_cast<size_t>(m_catalog.stages[stage].shard)];
  }

  // Applies the flags that choose among the tests of the selected stages.
  void narrow_to_tests() {
    const SelectionFlags& flags = m_inputs.flags;
    if (flags.tests.empty() && flags.excluded_tests.empty() && !flags.any_gpu) {
      return;
    }
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (m_choices[stage]) {
        m_narrowed[stage] = tests(stage);
      }
    }
    const TestIndex index(m_catalog);
    const TestResolver resolver(index, m_inputs.paths);
    if (!flags.tests.empty()) {
      // If a test is named exactly and only disabled stages have it, the run must not pass. Marking the stage
      // as named ensures that.
      for (const size_t stage : keep_named_tests(resolver, flags, m_narrowed, m_diagnostics)) {
        m_choices[stage]->named = true;
      }
    }
    m_plan.excluded_names = exclude_named_tests(resolver, flags.excluded_tests, m_narrowed, m_diagnostics);
    if (flags.any_gpu) {
      keep_each_test_once(m_catalog, m_inputs.gpus, m_narrowed);
    }
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (!m_narrowed.contains(stage)) {
        m_choices[stage].reset();
      }
    }
  }

  // Selects the stages that hold unwaived tests. A partial run only gets a note about them.
  void add_unwaived() {
    if (m_inputs.unwaived_alone) {
      std::ranges::fill(m_choices, std::nullopt);
    }
    std::vector<std::string> left_out;
    for (const auto& [stage, entries] : m_inputs.unwaived) {
      if (m_choices[stage] || definition(stage).disabled) {
        continue;
      }
      if (m_plan.full() || m_inputs.unwaived_alone) {
        m_choices[stage] = Choice{"holds " + counted(entries.size(), "unwaived test")};
        m_only_entries[stage] = entries;
      } else {
        left_out.push_back(m_catalog.stages[stage].name);
      }
    }
    if (!left_out.empty()) {
      m_plan.notes.push_back("A full run would also run the tests that this branch unwaives in " +
                             join_some(left_out, 4));
    }
  }

  void add_tests_to_run_again() {
    if (m_inputs.again_alone) {
      std::ranges::fill(m_choices, std::nullopt);
      m_only_entries.clear();
    }
    for (const auto& [stage, entries] : m_inputs.again) {
      if (!m_choices[stage] && !definition(stage).disabled) {
        m_choices[stage] = Choice{"holds " + counted(entries.size(), "test") + " without a pass"};
        m_only_entries[stage] = entries;
      } else if (m_only_entries.contains(stage)) {
        m_only_entries[stage].insert(entries.begin(), entries.end());
      }
    }
  }

  // For --here: drops each stage that this machine cannot run, and each stage that needs such a stage.
  void keep_runnable_here() {
    const auto reasons = reasons_not_here(m_catalog, m_inputs.gpus, m_inputs.flags.any_gpu);
    for (const size_t stage : m_order) {
      if (m_choices[stage] && reasons[stage]) {
        m_plan.not_here.push_back({m_catalog.stages[stage].name, *reasons[stage]});
        m_choices[stage].reset();
      }
    }
  }

  void mark_needed() {
    for (auto stage = m_order.rbegin(); stage != m_order.rend(); ++stage) {
      if ((m_choices[*stage] || m_needed_by[*stage]) && !definition(*stage).disabled) {
        for (const size_t need : needs(*stage)) {
          m_needed_by[need] = *stage;
        }
      }
    }
  }

  void add_planned_stages() {
    std::vector<size_t> positions(m_choices.size());
    for (const size_t stage : m_order) {
      const auto& choice = m_choices[stage];
      if (!choice && !m_needed_by[stage]) {
        continue;
      }
      positions[stage] = m_plan.stages.size();
      PlannedStage& planned = m_plan.stages.emplace_back(PlannedStage{
          .name = m_catalog.stages[stage].name,
          .definition = &definition(stage),
          .reason = choice ? choice->reason : "needed by " + m_catalog.stages[*m_needed_by[stage]].name,
          .named = choice && choice->named,
          .only_needed = !choice});
      if (definition(stage).disabled) {
        continue;
      }
      std::ranges::transform(needs(stage), std::back_inserter(planned.needs),
                             [&](size_t need) { return positions[need]; });
      // If another stage needs this one, all its tests must pass, so no flag takes any of them away.
      const bool is_narrowed = m_narrowed.contains(stage) && !m_needed_by[stage];
      planned.tests = std::move(is_narrowed ? m_narrowed.at(stage) : tests(stage));
      if (!choice && is_excluded_stage(m_catalog, m_catalog.stages[stage], m_inputs.flags)) {
        m_plan.notes.push_back(fmt::format("{} runs in spite of --exclude-stage, because {} needs it",
                                           planned.name, m_catalog.stages[*m_needed_by[stage]].name));
      }
      planned.runs_whole = m_needed_by[stage].has_value();
      if (choice && m_inputs.flags.ignore_waivers) {
        drop_waivers(planned);
      }
      if (m_only_entries.contains(stage) && !m_needed_by[stage]) {
        const auto& entries = m_only_entries.at(stage);
        std::erase_if(planned.tests, [&](const PlannedTest& test) { return !entries.contains(test.id); });
      }
    }
  }

  void check_definitions() {
    std::set<const StageDefinition*> checked;
    std::set<std::string> unknown_types;
    for (const PlannedStage& stage : m_plan.stages) {
      const StageDefinition& current = *stage.definition;
      if (current.disabled || !checked.insert(&current).second) {
        continue;
      }
      if (!current.known_gpu_type && unknown_types.insert(current.gpu).second) {
        const auto nearest = nearest_names(current.gpu, m_catalog.config.project.gpu_types.names());
        m_diagnostics.warning(
            current.where,
            fmt::format("unknown GPU type '{}'; add it to gpu_types in {}, or say 'gpus: 0' if "
                        "the stage needs no GPU{}",
                        current.gpu, k_config_file, did_you_mean(nearest)));
      }
      const auto list = m_catalog.lists.find(current.list);
      if (list == m_catalog.lists.end()) {
        continue;
      }
      if (const auto problem = explain_unknown_gpu_fact(current, list->second)) {
        m_diagnostics.error(current.where, *problem);
      } else if (selected_entries(list->second, stage_facts(current)).empty()) {
        m_diagnostics.error(current.where, explain_empty_stage(current, list->second));
      }
    }
  }

  const Catalog& m_catalog;
  const PlanInputs& m_inputs;
  Diagnostics& m_diagnostics;
  std::vector<size_t> m_order;
  std::vector<std::optional<Choice>> m_choices;
  std::vector<std::optional<size_t>> m_needed_by;              // for each stage, a stage that needs it
  std::vector<std::vector<std::vector<PlannedTest>>> m_tests;  // by definition and shard, made on demand
  TestsOfStages m_narrowed;                                    // empty unless a flag chooses among the tests
  TestsByStage m_only_entries;  // of the stages that are planned only for some of their tests
  Plan m_plan;
};

}  // namespace

std::optional<Seconds> PlannedStage::estimate() const {
  Seconds total{};
  size_t known = 0;
  size_t running = 0;
  for (const PlannedTest& test : tests) {
    if (!test.always_skipped()) {
      ++running;
      known += test.estimate ? 1 : 0;
      total += test.estimate.value_or(Seconds(0));
    }
  }
  if (known == 0) {
    return running == 0 ? std::optional(total) : std::nullopt;
  }
  return total * static_cast<double>(running) / static_cast<double>(known);
}

Seconds PlannedStage::gpu_time() const {
  const auto running = std::ranges::count(tests, false, &PlannedTest::always_skipped);
  const Seconds mean = estimate().value_or(Seconds(0)) / std::max(static_cast<double>(running), 1.0);
  Seconds total{};
  for (const PlannedTest& test : tests) {
    total +=
        test.always_skipped() ? Seconds(0) : test.estimate.value_or(mean) * gpus_taken(*definition, test);
  }
  return total;
}

bool Plan::empty() const {
  return std::ranges::all_of(
      stages, [](const PlannedStage& stage) { return stage.definition->disabled && !stage.named; });
}

Seconds Plan::gpu_time() const {
  Seconds total{};
  for (const PlannedStage& stage : stages) {
    total += stage.gpu_time();
  }
  return total;
}

CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu) {
  if (!test.runner->kind.has_cases || plan.stages[stage].ignores_waivers) {
    return {};
  }
  const PlannedStage& planned = plan.stages[stage];
  return case_waivers(
      plan.catalog->waivers, test.id, test.runner->kind,
      waiver_target(*planned.definition, planned.name, gpu, plan.catalog->config.project.gpu_types));
}

CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu,
                         const std::vector<std::string>& ids) {
  if (!selects_from_suite(test.runner->kind) || ids.empty() || plan.stages[stage].ignores_waivers) {
    return case_waivers(plan, stage, test, gpu);
  }
  const PlannedStage& planned = plan.stages[stage];
  const auto target =
      waiver_target(*planned.definition, planned.name, gpu, plan.catalog->config.project.gpu_types);
  CaseWaivers found;
  for (const std::string& id : ids) {
    found.emplace(id, applied(deciding_line(plan.catalog->waivers, id, target)));
  }
  return found;
}

std::vector<PlannedTest> process_neighbours(const Plan& plan, const StageDefinition& stage,
                                            const Runner& runner) {
  std::vector<PlannedTest> neighbours;
  std::set<std::string> planned;
  const auto add = [&](const PlannedTest& test) {
    if (test.runner == &runner && test.may_share_process()) {
      neighbours.push_back(test);
    }
  };
  for (const PlannedStage& shard : plan.stages) {
    for (size_t test = 0; shard.definition == &stage && test < shard.tests.size(); ++test) {
      planned.insert(shard.tests[test].id);
      add(shard.tests[test]);
    }
  }
  if (plan.imports_only_planned) {
    return neighbours;
  }
  for (const auto& shard : tests_by_shard(*plan.catalog, stage)) {
    for (const PlannedTest& test : shard) {
      if (!planned.contains(test.id)) {
        add(test);
      }
    }
  }
  return neighbours;
}

Plan make_plan(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics) {
  return Planner(catalog, inputs, diagnostics).plan();
}

}  // namespace proctor
