#include "plan/plan.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/suggest.hpp"
#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"
#include "plan/selection.hpp"

namespace proctor {
namespace {

// Every stage after those it needs, and otherwise in file order.
std::vector<size_t> needs_first(const Catalog& catalog) {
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
        m_order(needs_first(catalog)),
        m_needed(catalog.stages.size()),
        m_tests(catalog.definitions.size()) {}

  Plan plan() && {
    const size_t earlier_errors = m_diagnostics.error_count();
    check_flags(m_inputs.flags, m_diagnostics);
    Selection selection = select_stages(m_catalog, m_inputs.flags, m_inputs.changed_paths, m_diagnostics);
    m_choices = std::move(selection.choices);
    m_plan = {
        .catalog = &m_catalog, .partial_flags = m_inputs.flags.partial_flags(), .notes = selection.notes};
    if (!m_inputs.flags.tests.empty()) {
      keep_holders_of_tests(m_diagnostics.error_count() == earlier_errors);
    }
    add_unwaived();
    if (m_inputs.flags.here) {
      keep_servable();
    }
    mark_needed();
    lay_out_stages();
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

  void report_unmatched(const std::string& pattern, bool selection_is_sound) {
    std::vector<std::string> ids;
    std::vector<std::string> holders;
    for (size_t stage = 0; stage < m_catalog.stages.size(); ++stage) {
      for (const PlannedTest& test : tests(stage)) {
        ids.push_back(test.id);
        if (wildcard_match(pattern, test.id) &&
            (holders.empty() || holders.back() != m_catalog.stages[stage].name)) {
          holders.push_back(m_catalog.stages[stage].name);
        }
      }
    }
    if (holders.empty()) {
      const std::string widened =
          (pattern.starts_with('*') ? "" : "*") + pattern + (pattern.ends_with('*') ? "" : "*");
      auto names = nearest_names(replace_all(pattern, "*", ""), ids);
      if (std::ranges::any_of(ids, [&](const std::string& id) { return wildcard_match(widened, id); })) {
        names.insert(names.begin(), widened);
      }
      m_diagnostics.error(
          {}, fmt::format("--test: no test of any stage matches '{}'{}", pattern, did_you_mean(names)));
    } else if (selection_is_sound) {
      m_diagnostics.error({}, fmt::format("--test: no test of the selected stages matches '{}'; it is in {}",
                                          pattern, join_some(holders, 5)));
    }
  }

  // Of the --test values, those that no selected stage that runs has as a test's exact name.
  std::set<std::string> names_in_no_enabled_stage() {
    std::set<std::string> names(m_inputs.flags.tests.begin(), m_inputs.flags.tests.end());
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (m_choices[stage] && !definition(stage).disabled) {
        std::ranges::for_each(tests(stage), [&](const PlannedTest& test) { names.erase(test.id); });
      }
    }
    return names;
  }

  void keep_holders_of_tests(bool selection_is_sound) {
    const auto only_disabled = names_in_no_enabled_stage();
    for (const std::string& pattern : m_inputs.flags.tests) {
      bool found = trim(pattern).empty();
      for (size_t stage = 0; !found && stage < m_choices.size(); ++stage) {
        found = m_choices[stage] && std::ranges::any_of(tests(stage), [&](const PlannedTest& test) {
                  return wildcard_match(pattern, test.id);
                });
      }
      if (!found) {
        report_unmatched(pattern, selection_is_sound);
      }
    }
    for (size_t stage = 0; stage < m_choices.size(); ++stage) {
      if (m_choices[stage] &&
          std::ranges::none_of(tests(stage), [&](const PlannedTest& test) { return wanted(test); })) {
        m_choices[stage].reset();
      }
      // A test that is asked for by name must not go unrun in a run that passes.
      if (m_choices[stage] && definition(stage).disabled) {
        m_choices[stage]->named |= std::ranges::any_of(
            tests(stage), [&](const PlannedTest& test) { return only_disabled.contains(test.id); });
      }
    }
  }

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

  void keep_servable() {
    std::vector<std::optional<std::string>> reasons(m_choices.size());
    for (const size_t stage : m_order) {
      reasons[stage] = shortfall(definition(stage), m_inputs.gpus);
      const auto lacking =
          std::ranges::find_if(needs(stage), [&](size_t need) { return reasons[need].has_value(); });
      if (!reasons[stage] && lacking != needs(stage).end()) {
        reasons[stage] =
            fmt::format("needs {}, which this machine cannot serve", m_catalog.stages[*lacking].name);
      }
      if (m_choices[stage] && reasons[stage]) {
        m_plan.not_here.push_back({m_catalog.stages[stage].name, *reasons[stage]});
        m_choices[stage].reset();
      }
    }
  }

  void mark_needed() {
    for (auto stage = m_order.rbegin(); stage != m_order.rend(); ++stage) {
      if ((m_choices[*stage] || m_needed[*stage]) && !definition(*stage).disabled) {
        for (const size_t need : needs(*stage)) {
          m_needed[need] = *stage;
        }
      }
    }
  }

  void lay_out_stages() {
    std::vector<size_t> places(m_choices.size());
    for (const size_t stage : m_order) {
      const auto& choice = m_choices[stage];
      if (!choice && !m_needed[stage]) {
        continue;
      }
      places[stage] = m_plan.stages.size();
      PlannedStage& planned = m_plan.stages.emplace_back(PlannedStage{
          .name = m_catalog.stages[stage].name,
          .definition = &definition(stage),
          .reason = choice ? choice->reason : "needed by " + m_catalog.stages[*m_needed[stage]].name,
          .named = choice && choice->named,
          .only_needed = !choice});
      if (definition(stage).disabled) {
        continue;
      }
      std::ranges::transform(needs(stage), std::back_inserter(planned.needs),
                             [&](size_t need) { return places[need]; });
      planned.tests = std::move(tests(stage));
      // A stage that another needs must pass as a whole, whatever --test says.
      if (!m_inputs.flags.tests.empty() && !m_needed[stage]) {
        std::erase_if(planned.tests, [&](const PlannedTest& test) { return !wanted(test); });
      }
      if (m_only_unwaived.contains(stage) && !m_needed[stage]) {
        const auto& entries = m_inputs.unwaived.at(stage);
        std::erase_if(planned.tests, [&](const PlannedTest& test) { return !entries.contains(test.id); });
      }
    }
  }

  void check_definitions() {
    std::set<const StageDefinition*> checked;
    std::set<std::string> unknown_types;
    for (const PlannedStage& stage : m_plan.stages) {
      const StageDefinition& checking = *stage.definition;
      if (checking.disabled || !checked.insert(&checking).second) {
        continue;
      }
      if (!checking.known_gpu_type && unknown_types.insert(checking.gpu).second) {
        const auto nearest = nearest_names(checking.gpu, m_catalog.config.project.gpu_types.names());
        m_diagnostics.warning(
            checking.where,
            fmt::format("unknown GPU type '{}'; add it to gpu_types in {}, or say 'gpus: 0' if "
                        "the stage needs no GPU{}",
                        checking.gpu, k_config_file, did_you_mean(nearest)));
      }
      const auto list = m_catalog.lists.find(checking.list);
      const Facts facts = stage_facts(checking);
      if (list != m_catalog.lists.end() && selected_entries(list->second, facts).empty()) {
        m_diagnostics.error(checking.where,
                            fmt::format("the stage '{}' gets no test from the list '{}': {}", checking.name,
                                        checking.list, explain_no_entries(list->second, facts)));
      }
    }
  }

  const Catalog& m_catalog;
  const PlanInputs& m_inputs;
  Diagnostics& m_diagnostics;
  std::vector<size_t> m_order;
  std::vector<std::optional<Choice>> m_choices;
  std::vector<std::optional<size_t>> m_needed;                 // by which stage
  std::vector<std::vector<std::vector<PlannedTest>>> m_tests;  // by definition and shard, made on demand
  std::set<size_t> m_only_unwaived;  // stages that are in the plan for those tests alone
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

CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, std::optional<int> sm) {
  if (!test.runner->kind.has_node_ids) {
    return {};
  }
  const PlannedStage& planned = plan.stages[stage];
  return case_waivers(plan.catalog->waivers, test.id, waiver_target(*planned.definition, planned.name, sm));
}

Plan make_plan(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics) {
  return Planner(catalog, inputs, diagnostics).plan();
}

}  // namespace proctor
