#include "app/bisect/commit_planning.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "waivers/edit.hpp"

namespace proctor {
namespace {

bool has_test(const PlannedStage& stage, const std::string& id) {
  return !stage.only_needed && std::ranges::count(stage.tests, id, &PlannedTest::id) > 0;
}

// A stage that another one needs has all its tests, so it does not say which of them were named.
std::set<std::string> named_tests(const Plan& plan) {
  std::set<std::string> ids;
  for (const PlannedStage& stage : plan.stages) {
    for (const PlannedTest& test : stage.tests) {
      if (!stage.runs_whole) {
        ids.insert(test.id);
      }
    }
  }
  return ids;
}

std::string first_error_in(const Diagnostics& diagnostics) {
  const auto error = std::ranges::find(diagnostics.all(), Severity::error, &Diagnostic::severity);
  return error->where.file.empty() ? error->message : to_string(error->where) + ": " + error->message;
}

// Other tests make nothing that this one uses, so their failures must not stand in its way.
void drop_needed_test_stages(Plan& plan) {
  std::vector<PlannedStage> kept;
  std::vector<std::set<size_t>> stand_ins;  // for each stage, the kept ones to wait for in its place
  for (PlannedStage& stage : plan.stages) {
    std::set<size_t> needs;
    for (const size_t need : stage.needs) {
      needs.insert(stand_ins[need].begin(), stand_ins[need].end());
    }
    if (stage.only_needed && !stage.definition->is_step()) {
      stand_ins.push_back(std::move(needs));
      continue;
    }
    stage.needs.assign(needs.begin(), needs.end());
    stand_ins.push_back({kept.size()});
    kept.push_back(std::move(stage));
  }
  plan.stages = std::move(kept);
}

// The waivers of other cases in the entry stay, because their failures are not the one that is looked for.
void lift_covering_waivers(Catalog& catalog, PlannedTest& test) {
  const auto is_applied = [&](const Waiver& line) {
    const auto is_line = [&](const std::optional<AppliedWaiver>& waiver) {
      return waiver && waiver->where == line.where;
    };
    return is_line(test.waiver) || std::ranges::any_of(test.device_waivers, is_line, &DeviceWaiver::waiver);
  };
  const auto names = enclosing_names(test.id);
  std::vector<const Waiver*> covering;
  for (const Waiver& line : catalog.waivers.all()) {
    if (is_applied(line) || line.test == test.holder || std::ranges::count(names, line.test) > 0) {
      covering.push_back(&line);
    }
  }
  catalog.waivers = without_lines(catalog.waivers, covering);
  test.waiver.reset();
  test.device_waivers.clear();
}

}  // namespace

std::vector<BisectTarget> find_bisect_targets(const Project& project, const BisectRequest& request,
                                              Diagnostics& diagnostics) {
  RunOptions options = request.options;
  options.selection.tests = {*request.test};
  const auto planning = prepare_plan(project, options, request.local, Purpose::run, diagnostics);
  if (!planning) {
    return {};
  }
  const std::set<std::string> ids = named_tests(planning->plan);
  if (ids.size() != 1) {
    diagnostics.error({}, ids.empty()
                              ? fmt::format("no enabled stage has '{}'", *request.test)
                              : fmt::format("'{}' means {} tests ({}); name one of them", *request.test,
                                            ids.size(), join_some({ids.begin(), ids.end()}, 4)));
    return {};
  }
  const ExecutorType& executor = *request.local.executor;
  executor.check(planning->catalog->config, project.state, options.high_priority, diagnostics);
  std::vector<BisectTarget> targets;
  std::string obstacle;
  for (const PlannedStage& stage : planning->plan.stages) {
    const std::string& name = stage.definition->name;
    if (!has_test(stage, *ids.begin()) || std::ranges::count(targets, name, &BisectTarget::stage) > 0) {
      continue;
    }
    if (const auto lack =
            executor.info().remote ? stage.refusal : shortfall(*stage.definition, planning->inventory.gpus)) {
      obstacle = name + (stage.refusal ? ": " : " ") + *lack;
    } else {
      targets.push_back({*ids.begin(), name});
    }
  }
  if (targets.empty()) {
    diagnostics.error({}, fmt::format("this machine cannot run '{}': {}; try --any-gpu or --executor",
                                      *request.test, obstacle));
  }
  return targets;
}

tl::expected<Planning, JudgedExecution> plan_bisect_target(const Project& project,
                                                           const BisectRequest& request,
                                                           const BisectTarget& target, int runs) {
  ReadCatalog read;
  read.catalog = load_catalog(project, read.diagnostics);
  if (read.diagnostics.has_errors()) {
    return tl::unexpected(JudgedExecution{ProbeOutcome::not_built, first_error_in(read.diagnostics)});
  }
  const RunOptions options{.selection = {.stage_list = {target.stage},
                                         .tests = {target.test},
                                         .any_gpu = request.options.selection.any_gpu}};
  Diagnostics diagnostics;
  auto planning = plan_catalog(project, std::move(read), options, request.local, Purpose::run, diagnostics);
  if (!planning) {
    return tl::unexpected(JudgedExecution{ProbeOutcome::missing, first_error_in(diagnostics)});
  }
  Plan& plan = planning->plan;
  if (std::ranges::none_of(plan.stages,
                           [&](const PlannedStage& stage) { return has_test(stage, target.test); })) {
    return tl::unexpected(JudgedExecution{ProbeOutcome::missing, target.stage + " does not run it"});
  }
  // The test must meet the imports that it has in its stage, or it might not fail as it did there.
  plan.imports_only_planned = false;
  drop_needed_test_stages(plan);
  for (PlannedStage& stage : plan.stages) {
    std::erase_if(stage.tests,
                  [&](const PlannedTest& test) { return !stage.only_needed && test.id != target.test; });
    if (has_test(stage, target.test)) {
      PlannedTest& test = stage.tests.front();
      lift_covering_waivers(*planning->catalog, test);
      test.repeats = runs;
      test.must_run = true;
    }
  }
  return std::move(*planning);
}

}  // namespace proctor
