#include "app/evidence/rerun.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "app/evidence/forecast.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

// The tests that did not pass in one stage of the past run.
struct Unpassed {
  const StageHeader* stage;
  std::set<std::string> tests;
};

std::vector<Unpassed> unpassed_tests(const RunRecord& past) {
  std::vector<Unpassed> all;
  for (const StageRecord& stage : past.stages) {
    const bool only_skipped =
        stage.verdict == Verdict::incomplete && std::ranges::all_of(stage.tests, [](const TestRecord& test) {
          return is_acceptable(test.result.outcome);
        });
    Unpassed unpassed{&stage.header};
    for (const TestRecord& test : stage.tests) {
      if (!is_acceptable(test.result.outcome) || (only_skipped && test.result.outcome == Outcome::skipped)) {
        unpassed.tests.insert(test.id);
      }
    }
    if (!unpassed.tests.empty()) {
      all.push_back(std::move(unpassed));
    }
  }
  return all;
}

bool had_flag(const RunRecord& past, const char* flag) {
  return std::ranges::count(past.header.partial_flags, flag) > 0;
}

void take_past_settings(const RunRecord& past, RunOptions& options, LocalOptions& local) {
  const std::vector<std::string>& flags = past.header.repeat_flags;
  const auto dashes = std::ranges::find(flags, "--");
  const auto value_of = [&](const char* name) {
    const auto flag = std::find(flags.begin(), dashes, name);
    return dashes - flag > 1 ? std::optional(*std::next(flag)) : std::nullopt;
  };
  options.list = value_of("--list");
  options.selection.any_gpu = had_flag(past, "--any-gpu");
  options.selection.ignore_waivers = had_flag(past, "--ignore-waivers");
  if (options.selection.pytest_arguments.empty() && dashes != flags.end()) {
    options.selection.pytest_arguments.assign(std::next(dashes), flags.end());
  }
  local.base = local.base ? local.base : past.header.base;
  if (const ExecutorType* executor = find_executor(past.header.executor.name);
      executor != nullptr && local.executor == &default_executor() && !local.inventory) {
    local.executor = executor;
  }
  if (!local.inventory &&
      (!local.executor->info().remote || local.executor->info().name == past.header.executor.name)) {
    local.inventory = value_of("--inventory");
  }
}

// A test may be in another shard of its stage by now. If it is in no list any more, it is added to `gone`.
TestsByStage find_in_catalog(const Catalog& catalog, const std::vector<Unpassed>& unpassed,
                             std::vector<std::string>& gone) {
  TestsByStage found;
  for (const auto& [past, tests] : unpassed) {
    std::set<std::string> missing = tests;
    std::vector<std::vector<PlannedTest>> shards;
    for (size_t index = 0; index < catalog.stages.size(); ++index) {
      const Stage& stage = catalog.stages[index];
      const StageDefinition& definition = catalog.definition_of(stage);
      if (definition.name != past->group) {
        continue;
      }
      if (shards.empty()) {
        shards = tests_by_shard(catalog, definition);
      }
      for (const PlannedTest& test : shards[static_cast<size_t>(stage.shard)]) {
        // A step is the same whatever its command is now.
        if ((tests.contains(test.id) || definition.is_step()) &&
            (test.shard.count == 1 || stage.name == past->name)) {
          found[index].insert(test.id);
          missing.erase(definition.is_step() ? *tests.begin() : test.id);
        }
      }
    }
    gone.insert(gone.end(), missing.begin(), missing.end());
  }
  return found;
}

void force_tests(Plan& plan, const std::vector<Unpassed>& unpassed) {
  std::map<std::string, std::set<std::string>> by_group;
  for (const auto& [stage, tests] : unpassed) {
    by_group[stage->group].insert(tests.begin(), tests.end());
  }
  for (PlannedStage& stage : plan.stages) {
    const auto& ids = by_group[stage.definition->phase ? stage.definition->name : ""];
    for (PlannedTest& test : stage.tests) {
      const auto is_its_shard = [&](const Unpassed& past) {
        return past.stage->name == stage.name && past.tests.contains(test.id);
      };
      test.must_run =
          ids.contains(test.id) && (test.shard.count == 1 || std::ranges::any_of(unpassed, is_its_shard));
    }
  }
}

// True if `whole` would run a test that `alone` does not have.
bool runs_more(const Plan& whole, const ReuseForecast& forecast, const Plan& alone) {
  std::set<std::pair<std::string_view, std::string_view>> anyway;
  for (const PlannedStage& stage : alone.stages) {
    std::ranges::for_each(stage.tests, [&](const PlannedTest& test) { anyway.emplace(stage.name, test.id); });
  }
  for (size_t s = 0; s < whole.stages.size(); ++s) {
    for (size_t t = 0; t < whole.stages[s].tests.size(); ++t) {
      if (forecast.of({s, t}).runs() &&
          !anyway.contains({whole.stages[s].name, whole.stages[s].tests[t].id})) {
        return true;
      }
    }
  }
  return false;
}

// For tests that no full run has in this form, such as single cases.
std::optional<Planning> plan_by_name(const Project& project, const std::vector<Unpassed>& unpassed,
                                     RunOptions& options, const LocalOptions& local,
                                     Diagnostics& diagnostics) {
  for (const auto& [stage, tests] : unpassed) {
    if (!stage->group.empty()) {
      options.selection.stage_list.push_back(stage->name);
    }
    options.selection.tests.insert(options.selection.tests.end(), tests.begin(), tests.end());
  }
  auto planning = prepare_plan(project, options, local, Purpose::run, diagnostics);
  if (planning) {
    force_tests(planning->plan, unpassed);
    planning->plan.partial_flags.insert(planning->plan.partial_flags.begin(), k_rerun_flag);
  }
  return planning;
}

}  // namespace

std::optional<Planning> plan_to_rerun(const Project& project, const RunRecord& past, RunOptions& options,
                                      LocalOptions& local, Diagnostics& diagnostics) {
  const RunId id = past.header.id;
  const SelectionFlags& given = options.selection;
  if (given.names_stages() || options.list || options.reuse_run ||
      given.partial_flags().size() > (given.pytest_arguments.empty() ? 0 : 1)) {
    diagnostics.error({},
                      "--rerun-failed selects its own tests; leave out the flags that select, and give "
                      "--reuse-test no run");
    return std::nullopt;
  }
  if (past.end.verdict == Verdict::running || had_flag(past, "waive verify")) {
    diagnostics.error(
        {}, fmt::format("--rerun-failed: run {} {}; name another run", id,
                        past.end.verdict == Verdict::running ? "has not ended" : "was a 'waive verify'"));
    return std::nullopt;
  }
  const std::vector<Unpassed> unpassed = unpassed_tests(past);
  if (!unpassed.empty()) {
    take_past_settings(past, options, local);
  }
  options.reuse = !options.disable_reuse && !options.repeat;
  if (!unpassed.empty() && (options.list || !given.partial_flags().empty())) {
    return plan_by_name(project, unpassed, options, local, diagnostics);
  }
  auto planning = prepare_plan(project, options, local, Purpose::run, diagnostics);
  if (!planning) {
    return std::nullopt;
  }
  std::vector<std::string> gone;
  PlanInputs inputs = planning->inputs;
  inputs.again = find_in_catalog(*planning->catalog, unpassed, gone);
  if (!gone.empty() && had_flag(past, "--test")) {
    return plan_by_name(project, unpassed, options, local, diagnostics);
  }
  if (!gone.empty()) {
    diagnostics.warning({}, fmt::format("--rerun-failed: the stages no longer have {}", join_some(gone, 4)));
  }
  auto whole = replan(project, *planning, inputs, local, diagnostics);
  inputs.again_alone = true;
  auto alone = whole ? replan(project, *planning, inputs, local, diagnostics) : std::nullopt;
  if (!alone) {
    return std::nullopt;
  }
  force_tests(*whole, unpassed);
  force_tests(*alone, unpassed);
  if (options.reuses() &&
      !runs_more(*whole, ReuseForecaster(project, *planning, *local.executor).of(*whole), *alone)) {
    planning->plan = std::move(*whole);
    return planning;
  }
  planning->plan = std::move(*alone);
  planning->plan.partial_flags.insert(planning->plan.partial_flags.begin(), k_rerun_flag);
  return planning;
}

}  // namespace proctor
