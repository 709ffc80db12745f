#include "app/planning.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "agent/frameworks/frameworks.hpp"
#include "app/machine.hpp"
#include "app/routes.hpp"
#include "app/stage_maintenance.hpp"
#include "app/typed_paths.hpp"
#include "base/shell_words.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "check/entry_syntax.hpp"
#include "executor/common/machine_use.hpp"
#include "git/git.hpp"
#include "plan/advice.hpp"
#include "plan/any_gpu.hpp"
#include "plan/dead_patterns.hpp"
#include "plan/facts.hpp"
#include "plan/hardware.hpp"
#include "store/store.hpp"
#include "waivers/diff.hpp"

namespace proctor {
namespace {

// The store only improves the estimates here, so an error in reading it is ignored. A run reports that error.
void apply_history(const Project& project, Plan& plan) {
  auto test_stats = Store::read_test_stats(project.state).value_or(StatsByStage{});
  for (PlannedStage& stage : plan.stages) {
    const auto& known = test_stats[stage.definition->phase ? stage.definition->name : ""];
    for (PlannedTest& test : stage.tests) {
      if (const auto stats = known.find(test.id); stats != known.end()) {
        test.estimate = stats->second.estimate ? stats->second.estimate : test.estimate;
        test.failed_recently = stats->second.failed_last;
      }
    }
  }
}

void check_entries(const Plan& plan, Purpose purpose, Diagnostics& diagnostics) {
  for (const PlannedStage& stage : plan.stages) {
    for (const PlannedTest& test : stage.tests) {
      if (test.always_skipped()) {
        continue;
      }
      // A step's command was checked when it was read.
      if (const auto syntax =
              stage.definition->is_step() ? Result<>{} : check_entry_syntax(test.id, *test.runner);
          !syntax) {
        diagnostics.error(test.where, syntax.error().message);
        continue;
      }
      if (purpose != Purpose::run) {
        continue;
      }
      if (const auto words = framework_of(test.runner->kind).entry_words(test.id); !words) {
        diagnostics.error(test.where, fmt::format("'{}' cannot run as a {} entry: {}", abridged(test.id, 120),
                                                  test.runner->kind.name, words.error().message));
      }
    }
  }
}

// A stage's blocks were selected by the memory of a whole GPU of its type.
void check_mig_memory(const Plan& plan, const std::vector<Gpu>& gpus, Diagnostics& diagnostics) {
  for (const PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    const auto list = plan.catalog->lists.find(definition.list);
    const auto is_its_instance = [&](const Gpu& gpu) {
      return is_mig_instance(gpu) && suits(gpu, definition);
    };
    if (list == plan.catalog->lists.end() || definition.disabled ||
        std::ranges::none_of(gpus, is_its_instance)) {
      continue;
    }
    if (const auto problem = explain_unknown_gpu_fact(definition, list->second, true)) {
      diagnostics.error(definition.where, *problem);
    }
  }
}

void probe_gpus_for(const Plan& plan, const LocalOptions& local, Inventory& inventory,
                    Diagnostics& diagnostics) {
  const auto& clusters = plan.catalog->config.operator_settings.clusters;
  const auto machine = std::ranges::find(clusters, ClusterKind::local, &ClusterSpec::kind);
  const auto may_run_here = [&](const PlannedStage& stage) {
    return !local.executor->info().remote || std::ranges::count(stage.clusters, machine->name) > 0;
  };
  const auto needs_gpus = [&](const PlannedStage& stage) {
    return stage.definition->gpus > 0 && may_run_here(stage);
  };
  const auto uses_gpus = [&](const PlannedStage& stage) {
    return needs_gpus(stage) || (stage.definition->takes_all_gpus() && may_run_here(stage));
  };
  if (uses_this_machine(*local.executor, plan.catalog->config.operator_settings) &&
      std::ranges::any_of(plan.stages, uses_gpus)) {
    inventory = load_inventory(std::nullopt, plan.catalog->config.project.gpu_types,
                               std::ranges::any_of(plan.stages, needs_gpus), diagnostics);
  }
}

void check_debug(const Plan& plan, Diagnostics& diagnostics) {
  std::vector<std::string> names;
  for (const PlannedStage& stage : plan.stages) {
    if (!stage.only_needed) {
      names.push_back(stage.name);
    }
  }
  if (names.size() > 1) {
    diagnostics.error(
        {},
        fmt::format("--debug takes exactly one stage, but {} are selected ({}); name one with --stage-list",
                    names.size(), join_some(names, 4)));
  }
}

std::vector<std::string> changes_since(const Project& project, const std::optional<std::string>& base,
                                       Diagnostics& diagnostics) {
  auto changed = base ? changed_paths(project.root, *base) : std::vector<std::string>{};
  if (!changed) {
    diagnostics.error({}, "--base: " + changed.error().message);
  }
  return changed.value_or(std::vector<std::string>{});
}

// Gives the catalog the waivers that the target will have once the branch is merged.
TestsByStage merge_base_waivers(const Project& project, const std::string& base, Catalog& catalog,
                                Diagnostics& diagnostics) {
  auto sides = waivers_against(project, catalog.config, base, diagnostics);
  if (!sides) {
    return {};
  }
  catalog.waivers = std::move(sides->merged);
  return diff_waivers(TestIndex(catalog), sides->target, catalog.waivers).unwaived();
}

// For --list. If --stage-list names stages, they run the list in place of their own, and keep their needs and
// settings. Otherwise this machine stands in for a stage.
bool select_list(const std::string& list, const Inventory& inventory, Catalog& catalog, PlanInputs& inputs,
                 Diagnostics& diagnostics) {
  inputs.changed_paths.clear();
  inputs.unwaived.clear();
  if (!catalog.lists.contains(list)) {
    diagnostics.error(
        {}, fmt::format("--list: there is no list '{}'{}", list, suggestion(list, catalog.list_names())));
    return false;
  }
  if (inputs.flags.stage_list.empty()) {
    inputs.flags.extra_stage = {"*"};
    return make_machine_stage(catalog, list, inventory, diagnostics);
  }
  Diagnostics ignored;  // the plan that follows reports mistakes in the names
  const Plan named = make_plan(catalog, {{.stage_list = inputs.flags.stage_list}}, ignored);
  for (const PlannedStage& stage : named.stages) {
    if (!stage.only_needed && !stage.definition->is_step()) {
      catalog.definitions[static_cast<size_t>(stage.definition - catalog.definitions.data())].list = list;
    }
  }
  return true;
}

}  // namespace

std::optional<Planning> prepare_plan(const Project& project, const RunOptions& options,
                                     const LocalOptions& local, Purpose purpose, Diagnostics& diagnostics) {
  Diagnostics file_diagnostics;
  Catalog catalog = load_catalog(project, file_diagnostics);
  return plan_catalog(project, {std::move(catalog), file_diagnostics}, options, local, purpose, diagnostics);
}

std::optional<Planning> plan_catalog(const Project& project, ReadCatalog read, const RunOptions& options,
                                     const LocalOptions& local, Purpose purpose, Diagnostics& diagnostics,
                                     const std::optional<BaselineQuery>& baselines) {
  const Diagnostics& file_diagnostics = read.diagnostics;
  Planning planning{std::make_unique<Catalog>(std::move(read.catalog))};
  Catalog& catalog = *planning.catalog;
  diagnostics.append(file_diagnostics);
  check_options(options, local, diagnostics);
  const size_t earlier_errors = diagnostics.error_count();
  planning.changed_paths = changes_since(project, local.base, diagnostics);
  PlanInputs inputs{options.selection, planning.changed_paths};
  inputs.paths = path_context(project);
  if (local.base && !file_diagnostics.has_errors() && diagnostics.error_count() == earlier_errors) {
    apply_base_maintenance(project, *local.base, catalog, diagnostics);
    inputs.unwaived = merge_base_waivers(project, *local.base, catalog, diagnostics);
  }
  const bool gpus_first = local.inventory || (options.list && inputs.flags.stage_list.empty()) ||
                          inputs.flags.here || inputs.flags.any_gpu;
  if (gpus_first) {
    planning.inventory =
        load_inventory(local.inventory, catalog.config.project.gpu_types, false, diagnostics);
    inputs.gpus = planning.inventory.gpus;
  }
  if (file_diagnostics.has_errors()) {
    // If a file could not be read, a stage or test that seems to be missing may well exist.
    check_flags(inputs.flags, diagnostics);
    return std::nullopt;
  }
  check_executor(catalog.config, local, diagnostics);
  check_floor_patterns(catalog, diagnostics);
  // The server applies the target's rules to a pull request, which must be able to rename a stage or to fix a
  // rule. There, `select_stages` deals with a dead pattern if its rule applies.
  if (!(local.queued && local.base)) {
    check_change_patterns(catalog, diagnostics);
  }
  if (options.list && !select_list(*options.list, planning.inventory, catalog, inputs, diagnostics)) {
    return std::nullopt;
  }
  Plan& plan = planning.plan = make_plan(catalog, inputs, diagnostics);
  // Trying one test should be quick. But a result that is to add up with others must come about as theirs
  // did.
  if (!inputs.flags.tests.empty() && !options.reuses() && !local.queued) {
    plan.imports_only_planned = true;
  }
  if (options.list) {
    plan.partial_flags.insert(plan.partial_flags.begin(), "--list");
    std::ranges::for_each(
        plan.stages, [](PlannedStage& stage) { stage.reason = stage.only_needed ? stage.reason : "--list"; });
  }
  // This comes after planning, because a stage's own GPU type selects its tests and their waivers.
  if (inputs.flags.any_gpu) {
    for (StageDefinition& stage : catalog.definitions) {
      stage = with_any_gpu(std::move(stage), inputs.gpus);
    }
  }
  if (inputs.flags.debug) {
    check_debug(plan, diagnostics);
  }
  check_entries(plan, purpose, diagnostics);
  route_stages(plan, local, diagnostics);
  const auto uses_pytest = [](const PlannedStage& stage) {
    return std::ranges::any_of(stage.tests,
                               [](const PlannedTest& test) { return test.runner->kind.has_node_ids; });
  };
  if (!plan.pytest_arguments.empty() && !plan.empty() && std::ranges::none_of(plan.stages, uses_pytest)) {
    diagnostics.error({}, "the arguments after -- are for pytest, but no selected test uses pytest");
  }
  if (diagnostics.has_errors()) {
    return std::nullopt;
  }
  if ((purpose == Purpose::run || (options.reuses() && !local.queued)) && !gpus_first) {
    probe_gpus_for(plan, local, planning.inventory, diagnostics);
  }
  check_mig_memory(plan, planning.inventory.gpus, diagnostics);
  load_baselines(project, catalog, baselines.value_or(BaselineQuery{local.base}), diagnostics);
  if (diagnostics.has_errors()) {
    return std::nullopt;
  }
  const bool knows_gpus =
      !local.queued && !local.executor->info().remote && (gpus_first || purpose == Purpose::run);
  if (auto idle =
          explain_idle_plan(plan, knows_gpus ? std::optional(planning.inventory.gpus) : std::nullopt)) {
    plan.notes.push_back(std::move(*idle));
  }
  apply_history(project, plan);
  planning.inputs = std::move(inputs);
  return planning;
}

std::optional<Plan> replan(const Project& project, Planning& planning, const PlanInputs& inputs,
                           const LocalOptions& local, Diagnostics& diagnostics) {
  Plan plan = make_plan(*planning.catalog, inputs, diagnostics);
  check_entries(plan, Purpose::run, diagnostics);
  route_stages(plan, local, diagnostics);
  if (!local.inventory && planning.inventory.gpus.empty()) {
    probe_gpus_for(plan, local, planning.inventory, diagnostics);
  }
  check_mig_memory(plan, planning.inventory.gpus, diagnostics);
  if (diagnostics.has_errors()) {
    return std::nullopt;
  }
  apply_history(project, plan);
  return plan;
}

std::string explain_empty(const Planning& planning, const SelectionFlags& flags) {
  return explain_empty_plan(planning.plan, flags);
}

}  // namespace proctor
