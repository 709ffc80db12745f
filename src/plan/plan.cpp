#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/binary_waivers.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"
#include "plan/inner_test.hpp"
#include "plan/selection.hpp"

namespace proctor {
namespace {

// Returns the stages in file order, except that each comes after the stages that it needs.
std::vector<size_t> dependency_order(const Catalog& catalog) {
  std::vector<size_t> order;
  std::vector<bool> seen(catalog.stages.size());
  std::vector<size_t> next_need(catalog.definitions.size());
  for (size_t start = 0; start < seen.size(); ++start) {
    std::vector<size_t> path;
    const auto visit = [&](size_t stage) {
      if (!seen[stage]) {
        seen[stage] = true;
        path.push_back(stage);
      }
    };
    for (visit(start); !path.empty();) {
      const size_t definition = catalog.stages[path.back()].definition;
      if (next_need[definition] < catalog.needs[definition].size()) {
        visit(catalog.needs[definition][next_need[definition]++]);
      } else {
        order.push_back(path.back());
        path.pop_back();
      }
    }
  }
  return order;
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
    const size_t earlier_errors = m_diagnostics.error_count();
    check_flags(m_inputs.flags, m_diagnostics);
    Selection selection = select_stages(m_catalog, m_inputs.flags, m_inputs.changed_paths, m_diagnostics);
    m_choices = std::move(selection.choices);
    m_plan = {.catalog = &m_catalog,
              .partial_flags = m_inputs.flags.partial_flags(),
              .pytest_arguments = m_inputs.flags.pytest_arguments,
              .notes = selection.notes};
    if (!m_inputs.flags.tests.empty()) {
      keep_stages_with_wanted_tests(m_diagnostics.error_count() == earlier_errors);
    }
    add_unwaived();
    if (m_inputs.flags.here) {
      keep_runnable_here();
    }
    mark_needed();
    add_planned_stages();
    check_definitions();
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

  bool wanted(const PlannedTest& test) const { return any_wildcard_matches(m_inputs.flags.tests, test.id); }

  // If the stage flags had errors, a test that is only outside the selection is not reported as a further
  // error.
  void report_unmatched(const std::string& pattern, bool selection_is_valid) {
    std::vector<std::string> ids;
    std::vector<std::string> stages_with_test;
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      for (const PlannedTest& test : tests(stage)) {
        ids.push_back(test.id);
        if (wildcard_match(pattern, test.id) &&
            (stages_with_test.empty() || stages_with_test.back() != m_catalog.stages[stage].name)) {
          stages_with_test.push_back(m_catalog.stages[stage].name);
        }
      }
    }
    if (stages_with_test.empty()) {
      const std::string widened = widened_pattern(pattern);
      auto names = nearest_names(replace_all(pattern, "*", ""), ids);
      if (std::ranges::any_of(ids, [&](const std::string& id) { return wildcard_match(widened, id); })) {
        names.insert(names.begin(), widened);
      }
      m_diagnostics.error(
          {}, fmt::format("--test: no test of any stage matches '{}'{}", pattern, did_you_mean(names)));
    } else if (selection_is_valid) {
      m_diagnostics.error({}, fmt::format("--test: no test of the selected stages matches '{}'; it is in {}",
                                          pattern, join_some(stages_with_test, 5)));
    }
  }

  // Returns the --test values that are not the exact id of a test in a selected, enabled stage.
  std::set<std::string> names_in_no_enabled_stage() {
    std::set<std::string> names(m_inputs.flags.tests.begin(), m_inputs.flags.tests.end());
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (m_choices[stage] && !definition(stage).disabled) {
        std::ranges::for_each(tests(stage), [&](const PlannedTest& test) { names.erase(test.id); });
      }
    }
    return names;
  }

  // Adds `name` as a test of its own to the first selected shard of each stage that has an entry around it.
  // Returns false if there is no such stage.
  bool add_inner_tests(const std::string& name) {
    std::set<const StageDefinition*> served;
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (!m_choices[stage] || served.contains(&definition(stage))) {
        continue;
      }
      const WaiverTarget target = waiver_target(definition(stage), m_catalog.stages[stage].name);
      for (const PlannedTest& entry : tests(stage)) {
        if (auto inner = test_inside(entry, name, m_catalog.waivers, target)) {
          tests(stage).push_back(std::move(*inner));
          served.insert(&definition(stage));
          break;
        }
      }
    }
    return !served.empty();
  }

  void keep_stages_with_wanted_tests(bool selection_is_valid) {
    const auto only_disabled = names_in_no_enabled_stage();
    for (const std::string& pattern : m_inputs.flags.tests) {
      bool found = trim(pattern).empty();
      for (size_t stage = 0; !found && stage < m_choices.size(); ++stage) {
        found = m_choices[stage] && std::ranges::any_of(tests(stage), [&](const PlannedTest& test) {
                  return wildcard_match(pattern, test.id);
                });
      }
      if (!found && !add_inner_tests(pattern)) {
        report_unmatched(pattern, selection_is_valid);
      }
    }
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (m_choices[stage] &&
          std::ranges::none_of(tests(stage), [&](const PlannedTest& test) { return wanted(test); })) {
        m_choices[stage].reset();
      }
      // If a test is named exactly and only disabled stages have it, the run must not pass. Marking the stage
      // as named ensures that.
      if (m_choices[stage] && definition(stage).disabled) {
        m_choices[stage]->named |= std::ranges::any_of(
            tests(stage), [&](const PlannedTest& test) { return only_disabled.contains(test.id); });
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
        m_only_unwaived.insert(stage);
      } else {
        left_out.push_back(m_catalog.stages[stage].name);
      }
    }
    if (!left_out.empty()) {
      m_plan.notes.push_back("A full run would also run the tests that this branch unwaives in " +
                             join_some(left_out, 4));
    }
  }

  // For --here: drops each stage that this machine cannot run, and each stage that needs such a stage.
  void keep_runnable_here() {
    std::vector<std::optional<std::string>> reasons(m_choices.size());
    for (const size_t stage : m_order) {
      reasons[stage] = shortfall(definition(stage), m_inputs.gpus);
      const auto unmet_need =
          std::ranges::find_if(needs(stage), [&](size_t need) { return reasons[need].has_value(); });
      if (!reasons[stage] && unmet_need != needs(stage).end()) {
        reasons[stage] =
            fmt::format("needs {}, which this machine cannot serve", m_catalog.stages[*unmet_need].name);
      }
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
      planned.tests = std::move(tests(stage));
      // If another stage needs this one, all its tests must pass, so --test does not filter them.
      if (!m_inputs.flags.tests.empty() && !m_needed_by[stage]) {
        std::erase_if(planned.tests, [&](const PlannedTest& test) { return !wanted(test); });
      }
      if (m_only_unwaived.contains(stage) && !m_needed_by[stage]) {
        const auto& entries = m_inputs.unwaived.at(stage);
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
  std::set<size_t> m_only_unwaived;  // stages that are planned only for their unwaived tests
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

bool Plan::empty() const {
  return std::ranges::all_of(
      stages, [](const PlannedStage& stage) { return stage.definition->disabled && !stage.named; });
}

Seconds Plan::gpu_time() const {
  Seconds total{};
  for (const PlannedStage& stage : stages) {
    total += stage.estimate().value_or(Seconds(0)) * stage.definition->gpus;
  }
  return total;
}

CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu) {
  if (!test.runner->kind.has_cases) {
    return {};
  }
  const PlannedStage& planned = plan.stages[stage];
  return case_waivers(
      plan.catalog->waivers, test.id, test.runner->kind,
      waiver_target(*planned.definition, planned.name, gpu, plan.catalog->config.project.gpu_types));
}

CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu,
                         const std::vector<std::string>& ids) {
  if (!selects_from_suite(test.runner->kind) || ids.empty()) {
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

Plan make_plan(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics) {
  return Planner(catalog, inputs, diagnostics).plan();
}

}  // namespace proctor
