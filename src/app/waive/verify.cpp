#include "app/waive/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/machine.hpp"
#include "app/routes.hpp"
#include "app/run_session.hpp"
#include "app/runs/run_reports.hpp"
#include "app/waive/lookup.hpp"
#include "app/waive/remove.hpp"
#include "app/waive/source_watch.hpp"
#include "app/waive_file.hpp"
#include "executor/common/machine_use.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

// A line without a marker waives nothing, so it is never verified.
std::vector<const Waiver*> choose_waivers(const WaiverLookup& lookup, const WaiveVerifyRequest& request,
                                          const std::vector<Gpu>& gpus) {
  const Catalog& catalog = lookup.index.catalog();
  const auto excluded = request.excluded_tests.empty() ? std::vector<const Waiver*>{}
                                                       : lookup.search.find({request.excluded_tests});
  const TrialStages& stages = request.stages;
  const bool limits_stages =
      request.here || !stages.stage_list.empty() || !stages.gpu_type.empty() || !stages.exclude_stage.empty();
  const auto is_selected = [&](const Occurrence& occurrence) {
    const Stage& stage = catalog.stages[occurrence.placement->stage];
    return stages.excluding_flag(catalog, stage).empty() &&
           !(request.here && shortfall(catalog.definition_of(stage), gpus));
  };
  auto chosen = lookup.search.find(request.filter);
  std::erase_if(chosen, [&](const Waiver* waiver) {
    return !waiver->marker || std::ranges::binary_search(excluded, waiver) ||
           (limits_stages && std::ranges::none_of(occurrences_of(lookup.index, *waiver), is_selected));
  });
  return chosen;
}

// Moves the chosen waivers out of the catalog, so that their tests run.
UseCaseResult<std::vector<Waiver>> take_waivers(const Project& project, const WaiveVerifyRequest& request,
                                                Date today, Planning& planning) {
  const WaiverFilter& filter = request.filter;
  const WaiverLookup lookup(project, *planning.catalog, today);
  if (const auto unmatched = lookup.search.unmatched({filter.tests}); !unmatched.empty()) {
    return reject(unmatched.front());
  }
  if (lookup.search.find(filter).empty() &&
      (!filter.tests.empty() || !filter.bugs.empty() || !filter.scopes.empty())) {
    return reject(lookup.search.explain_nothing(filter));
  }
  const auto chosen = choose_waivers(
      lookup, request, inventory_for_evidence(*request.local.executor, planning.inventory).gpus);
  if (chosen.empty()) {
    return nothing_selected(lookup.search.find(filter).empty() ? "there is no waiver to verify"
                                                               : "the flags leave no waiver to verify");
  }
  std::vector<Waiver> taken;
  std::ranges::transform(chosen, std::back_inserter(taken), [](const Waiver* waiver) { return *waiver; });
  planning.catalog->waivers = without_lines(planning.catalog->waivers, chosen);
  return taken;
}

// Fills in the plan, and returns each waiver's trials.
std::vector<std::vector<Trial>> plan_verification(const WaiveVerifyRequest& request,
                                                  const std::vector<Waiver>& waivers, TrialExtent extent,
                                                  Planning& planning, Diagnostics& diagnostics) {
  const auto gpus =
      request.local.executor->info().remote ? std::nullopt : std::optional(planning.inventory.gpus);
  TrialPlan trials = plan_trials(*planning.catalog, waivers, gpus, request.stages, extent, diagnostics);
  planning.plan = std::move(trials.plan);
  planning.plan.imports_only_planned = true;
  Diagnostics ignored;  // a trial that no cluster can run has the reason in its result
  route_stages(planning.plan, request.local, ignored);
  return std::move(trials.trials);
}

RunSetup setup_for(const WaiveVerifyRequest& request) {
  RunSetup setup;
  setup.options.selection.here = request.here;
  setup.options.detailed_log = request.detailed_log;
  setup.options.high_priority = request.high_priority;
  setup.jobs = request.jobs;
  setup.outputs = RunReports(request.reports, {}).output_files();
  return setup;
}

Result<RunRecord> run_trials(const Planning& planning, RunSetup setup, const TrialRunner& runner) {
  setup.options.disable_fail_fast = true;
  return planning.plan.stages.empty() ? RunRecord{} : runner.run(planning, std::move(setup));
}

Result<RunRecord> run_for_observer(const Project& project, const Planning& planning,
                                   const ExecutorType& executor, RunSetup setup, RunObserver& observer) {
  setup.listeners = {&observer.on_run_start()};
  auto finished = execute_run(project, planning, executor, setup);
  observer.on_run_end();
  if (!finished) {
    return fail(finished.error());
  }
  if (finished->store_error) {
    Diagnostics diagnostics;
    diagnostics.warning({}, finished->store_error->message);
    observer.on_diagnostics(diagnostics);
  }
  return std::move(finished->record);
}

// The repeats show that the tests pass without their neighbours, and with all the chosen waivers gone. That
// is the ordinary run only if no test has neighbours, and no waiver of a pytest entry is going to stay.
bool needs_ordinary_run(const std::vector<std::vector<Trial>>& trials, const WaiveVerifyResult& result) {
  std::set<std::string> stages_with_kept_waivers;
  std::set<std::string> stages_with_passes;
  for (size_t i = 0; i < trials.size(); ++i) {
    const bool passed = result.waivers[i].verdict.outcome == TrialVerdict::passed;
    for (const Trial& trial : trials[i]) {
      if (passed && trial.neighbours) {
        return true;
      }
      if (trial.has_cases) {
        (passed ? stages_with_passes : stages_with_kept_waivers).insert(trial.stage);
      }
    }
  }
  return std::ranges::any_of(
      stages_with_passes, [&](const std::string& stage) { return stages_with_kept_waivers.contains(stage); });
}

// Takes over the verdicts of the waivers that did not pass, and returns whether there were any. A waiver
// whose own test passed is spared while another waiver may be the cause of what failed beside it.
bool withdraw_passes(const std::vector<VerifiedWaiver*>& candidates, std::vector<WaiverVerdict> verdicts,
                     RunId run) {
  const auto is_at_fault = [](const WaiverVerdict& verdict) {
    return std::ranges::any_of(verdict.results, [](const TrialResult& trial) {
      return trial.outcome != TrialVerdict::passed && !trial.only_others_failed;
    });
  };
  const bool any_at_fault = std::ranges::any_of(verdicts, is_at_fault);
  bool withdrawn = false;
  for (size_t i = 0; i < candidates.size(); ++i) {
    if (any_at_fault ? is_at_fault(verdicts[i]) : verdicts[i].outcome != TrialVerdict::passed) {
      for (TrialResult& trial : verdicts[i].results) {
        trial.detail = fmt::format("with its neighbours in run {}: {}", run, trial.detail);
      }
      candidates[i]->verdict = std::move(verdicts[i]);
      withdrawn = true;
    }
  }
  return withdrawn;
}

// Runs the passed waivers' entries once with their neighbours, under the waive file that --remove would
// leave. If that withdraws a pass, the file would be another, so the rest are run again.
Result<> confirm_in_ordinary_runs(const WaiveVerifyRequest& request, const std::vector<Waiver>& all_lines,
                                  Planning& planning, WaiveVerifyResult& result, const TrialRunner& runner) {
  const ExecutorType& executor = *request.local.executor;
  while (result.count(TrialVerdict::passed) > 0) {
    std::vector<VerifiedWaiver*> candidates;
    std::vector<Waiver> passed;
    std::vector<Waiver> kept = all_lines;
    for (VerifiedWaiver& verified : result.waivers) {
      if (verified.verdict.outcome == TrialVerdict::passed) {
        candidates.push_back(&verified);
        passed.push_back(verified.waiver);
        std::erase_if(kept, [&](const Waiver& line) { return line.line == verified.waiver.line; });
      }
    }
    if (runner.check_out_again) {
      auto catalog = runner.check_out_again();
      if (!catalog) {
        return fail(catalog.error());
      }
      planning.catalog = std::move(*catalog);
    }
    planning.catalog->waivers = Waivers(std::move(kept));
    Diagnostics already_shown;
    const auto trials =
        plan_verification(request, passed, TrialExtent::entries_and_neighbours, planning, already_shown);
    RunSetup setup = setup_for(request);
    // With one slot, the entries that may share a process do share it.
    setup.jobs = executor.info().remote ? request.jobs : 1;
    const auto run = run_trials(planning, std::move(setup), runner);
    if (!run) {
      return fail(run.error());
    }
    if (!withdraw_passes(candidates, judge_trials_with_neighbours(trials, *run), run->header.id)) {
      break;
    }
    result.ordinary_runs.push_back(run->header.id);
    if (result.reported_run.end.verdict == Verdict::passed) {
      result.reported_run = *run;
    }
  }
  return {};
}

// Returns false if the project has changed since `watch` began, or if the file could not be read or written.
bool remove_proven(const Project& project, const SourceWatch& watch, WaiveVerifyResult& result,
                   RunObserver& observer) {
  std::set<std::string> proven;
  for (const VerifiedWaiver& verified : result.waivers) {
    if (verified.verdict.outcome == TrialVerdict::passed) {
      proven.insert(verified.waiver.line);
    }
  }
  if (proven.empty()) {
    return true;
  }
  Diagnostics diagnostics;
  auto edit = WaiveEdit::begin(project, diagnostics);
  if (const auto changed = edit ? watch.first_change() : std::nullopt) {
    diagnostics.error({}, fmt::format("{} changed during the verification, so no waiver was removed; verify "
                                      "again, and have git ignore any file that the tests write",
                                      *changed));
  }
  if (diagnostics.has_errors()) {
    observer.on_diagnostics(diagnostics);
    return false;
  }
  const std::set<std::string> removed = erase_lines(*edit, proven);
  if (const auto saved = edit->save(project); !saved) {
    Diagnostics of_saving;
    of_saving.error({}, saved.error().message, saved.error().kind);
    observer.on_diagnostics(of_saving);
    return false;
  }
  result.removed_lines = removed.size();
  for (VerifiedWaiver& verified : result.waivers) {
    verified.removed = removed.contains(verified.waiver.line);
  }
  return true;
}

}  // namespace

size_t WaiveVerifyResult::count(TrialVerdict verdict) const {
  return static_cast<size_t>(std::ranges::count_if(
      waivers, [&](const VerifiedWaiver& verified) { return verified.verdict.outcome == verdict; }));
}

Verdict WaiveVerifyResult::overall() const {
  if (count(TrialVerdict::failed) > 0) {
    return Verdict::failed;
  }
  return count(TrialVerdict::unproven) > 0 || removal_failed ? Verdict::incomplete : Verdict::passed;
}

UseCaseResult<WaiveVerifyResult> verify_waivers(const Project& project, std::unique_ptr<Catalog> catalog,
                                                const WaiveVerifyRequest& request, Date today,
                                                const TrialRunner& runner) {
  constexpr int k_default_repeat = 3;
  Planning planning{std::move(catalog)};
  WaiveVerifyResult result{.repeat = request.repeat.value_or(k_default_repeat)};
  RunSetup setup = setup_for(request);
  setup.options.repeat = result.repeat;
  Diagnostics of_flags;
  check_options(setup.options, request.local, of_flags);
  check_report_targets(request.reports, of_flags);
  request.stages.check(*planning.catalog, of_flags);
  const ExecutorType& executor = *request.local.executor;
  const Config& config = planning.catalog->config;
  executor.check(config, project.state, request.high_priority, of_flags);
  check_executor(config, request.local, of_flags);
  if (uses_this_machine(executor, config.operator_settings)) {
    planning.inventory = load_inventory(request.local.inventory, config.project.gpu_types, false, of_flags);
  }
  if (!of_flags.all().empty()) {
    runner.report(of_flags);
  }
  if (of_flags.has_errors()) {
    return reject(of_flags);
  }
  const std::vector<Waiver> all_lines = planning.catalog->waivers.all();
  const auto taken = take_waivers(project, request, today, planning);
  if (!taken) {
    return tl::unexpected(taken.error());
  }
  const std::vector<Waiver>& waivers = *taken;
  Diagnostics of_plan;
  const auto trials = plan_verification(request, waivers, TrialExtent::entries, planning, of_plan);
  runner.report(of_plan);
  if (of_plan.has_errors()) {
    return reject(of_plan);
  }
  const auto run = run_trials(planning, std::move(setup), runner);
  if (!run) {
    return left_incomplete(run.error());
  }
  if (!run->stages.empty()) {
    result.run = run->header.id;
    result.reported_run = *run;
  }
  auto verdicts = judge_trials(trials, *run, result.repeat);
  for (size_t i = 0; i < waivers.size(); ++i) {
    result.waivers.push_back({waivers[i], std::move(verdicts[i])});
  }
  if (needs_ordinary_run(trials, result)) {
    if (const auto ran = confirm_in_ordinary_runs(request, all_lines, planning, result, runner); !ran) {
      return left_incomplete(ran.error());
    }
  }
  return result;
}

UseCaseResult<WaiveVerifyResult> waive_verify(const Project& project, const WaiveVerifyRequest& request,
                                              const Clock& clock, RunObserver& observer) {
  withdraw_old_reports(request.reports);
  // The watch begins before the files are read. Loading the catalog reports the errors of proctor.yml.
  std::optional<SourceWatch> watch;
  if (Diagnostics ignored; request.remove) {
    auto begun = SourceWatch::begin(project, load_config(project, ignored));
    if (!begun) {
      return reject(begun.error().message + "; --remove needs to know that the sources stay the same");
    }
    watch = std::move(*begun);
  }
  Diagnostics of_files;
  auto catalog = std::make_unique<Catalog>(load_catalog(project, of_files));
  observer.on_diagnostics(of_files);
  if (of_files.has_errors()) {
    return reject(of_files);
  }
  const TrialRunner runner{
      .report = [&](const Diagnostics& diagnostics) { observer.on_diagnostics(diagnostics); },
      .run =
          [&](const Planning& planning, RunSetup setup) {
            return run_for_observer(project, planning, *request.local.executor, std::move(setup), observer);
          }};
  auto result = verify_waivers(project, std::move(catalog), request, date_of(clock.wall_time()), runner);
  if (result && watch) {
    result->removal_failed = !remove_proven(project, *watch, *result, observer);
  }
  return result;
}

}  // namespace proctor
