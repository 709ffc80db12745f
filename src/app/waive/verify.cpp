#include "app/waive/verify.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/machine.hpp"
#include "app/run_session.hpp"
#include "app/waive/source_watch.hpp"
#include "app/waive_file.hpp"
#include "waivers/filter.hpp"

namespace proctor {
namespace {

// Moves the waivers that the filter chooses out of the catalog, so that their tests run. A line without a
// marker waives nothing, and stays. If nothing is chosen, the catalog keeps all of its lines.
std::vector<Waiver> take_waivers(const WaiverFilter& filter, Catalog& catalog) {
  const auto chosen = filter.apply(catalog.waivers);
  std::vector<Waiver> taken;
  std::vector<Waiver> kept;
  for (const Waiver& waiver : catalog.waivers.all()) {
    (waiver.marker && std::ranges::binary_search(chosen, &waiver) ? taken : kept).push_back(waiver);
  }
  catalog.waivers = Waivers(std::move(kept));
  return taken;
}

// Fills in the plan, and returns each waiver's trials.
std::vector<std::vector<Trial>> plan_verification(const ExecutorType& executor,
                                                  const std::vector<Waiver>& waivers, TrialExtent extent,
                                                  Planning& planning, Diagnostics& diagnostics) {
  const auto gpus = executor.info().remote ? std::nullopt : std::optional(planning.inventory.gpus);
  TrialPlan trials = plan_trials(*planning.catalog, waivers, gpus, extent, diagnostics);
  planning.plan = std::move(trials.plan);
  return std::move(trials.trials);
}

Result<RunRecord> run_trials(const Project& project, const Planning& planning, const ExecutorType& executor,
                             RunSetup setup, RunObserver& observer) {
  if (planning.plan.stages.empty()) {
    return RunRecord{};
  }
  setup.options.disable_fail_fast = true;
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
Result<> confirm_in_ordinary_runs(const Project& project, const WaiveVerifyRequest& request,
                                  const std::vector<Waiver>& all_lines, Planning& planning,
                                  WaiveVerifyResult& result, RunObserver& observer) {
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
    planning.catalog->waivers = Waivers(std::move(kept));
    Diagnostics already_shown;
    const auto trials =
        plan_verification(executor, passed, TrialExtent::entries_and_neighbours, planning, already_shown);
    RunSetup setup;
    // With one slot, the entries that may share a process do share it.
    setup.jobs = executor.info().remote ? request.jobs : 1;
    const auto run = run_trials(project, planning, executor, std::move(setup), observer);
    if (!run) {
      return fail(run.error());
    }
    if (!withdraw_passes(candidates, judge_trials_with_neighbours(trials, *run), run->header.id)) {
      break;
    }
    result.ordinary_runs.push_back(run->header.id);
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
  std::vector<const Waiver*> lines;
  std::set<std::string> removed;
  for (const Waiver& waiver : edit->catalog.waivers.all()) {
    if (proven.contains(waiver.line)) {
      lines.push_back(&waiver);
      removed.insert(waiver.line);
    }
  }
  erase_waivers(edit->file, lines);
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

UseCaseResult<WaiveVerifyResult> waive_verify(const Project& project, const WaiveVerifyRequest& request,
                                              RunObserver& observer) {
  constexpr int k_default_repeat = 3;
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
  Planning planning{std::make_unique<Catalog>(load_catalog(project, of_files))};
  observer.on_diagnostics(of_files);
  if (of_files.has_errors()) {
    return reject(of_files);
  }
  const WaiverFilter& filter = request.filter;
  const std::vector<Waiver> all_lines = planning.catalog->waivers.all();
  const std::vector<Waiver> waivers = take_waivers(filter, *planning.catalog);
  if (waivers.empty()) {
    const bool filtered = filter.test || filter.bug || !filter.scopes.empty();
    return filtered ? reject(filter.explain_nothing(planning.catalog->waivers))
                    : nothing_selected("there is no waiver to verify");
  }
  WaiveVerifyResult result{.repeat = request.repeat.value_or(k_default_repeat)};
  RunSetup setup;
  setup.options.repeat = result.repeat;
  setup.jobs = request.jobs;
  Diagnostics of_plan;
  check_options(setup.options, request.local, of_plan);
  const ExecutorType& executor = *request.local.executor;
  const Config& config = planning.catalog->config;
  executor.check(config, project.state, false, of_plan);
  if (!executor.info().remote) {
    planning.inventory = load_inventory(request.local.inventory, config.project.gpu_types, false, of_plan);
  }
  const auto trials = plan_verification(executor, waivers, TrialExtent::entries, planning, of_plan);
  observer.on_diagnostics(of_plan);
  if (of_plan.has_errors()) {
    return reject(of_plan);
  }
  const auto run = run_trials(project, planning, executor, std::move(setup), observer);
  if (!run) {
    return left_incomplete(run.error());
  }
  if (!run->stages.empty()) {
    result.run = run->header.id;
  }
  auto verdicts = judge_trials(trials, *run, result.repeat);
  for (size_t i = 0; i < waivers.size(); ++i) {
    result.waivers.push_back({waivers[i], std::move(verdicts[i])});
  }
  if (needs_ordinary_run(trials, result)) {
    if (const auto ran = confirm_in_ordinary_runs(project, request, all_lines, planning, result, observer);
        !ran) {
      return left_incomplete(ran.error());
    }
  }
  result.removal_failed = watch && !remove_proven(project, *watch, result, observer);
  return result;
}

}  // namespace proctor
