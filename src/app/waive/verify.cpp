#include "app/waive/verify.hpp"

#include <algorithm>
#include <set>

#include "app/machine.hpp"
#include "app/run_session.hpp"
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

// Fills in the inventory and the plan, and returns each waiver's trials.
std::vector<std::vector<Trial>> plan_verification(const Project& project, const LocalOptions& local,
                                                  const std::vector<Waiver>& waivers, Planning& planning,
                                                  Diagnostics& diagnostics) {
  const Catalog& catalog = *planning.catalog;
  local.executor->check(catalog.config, project.state, false, diagnostics);
  std::optional<std::vector<Gpu>> gpus;
  if (!local.executor->info().remote) {
    planning.inventory =
        load_inventory(local.inventory, catalog.config.project.gpu_types, false, diagnostics);
    gpus = planning.inventory.gpus;
  }
  TrialPlan trials = plan_trials(catalog, waivers, gpus, diagnostics);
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

// The file may have been edited during the run, so it is read again and the lines are found by their text.
// Returns false if the file could not be read or written.
bool remove_proven(const Project& project, WaiveVerifyResult& result, RunObserver& observer) {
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
  if (!edit) {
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
  Diagnostics of_files;
  Planning planning{std::make_unique<Catalog>(load_catalog(project, of_files))};
  observer.on_diagnostics(of_files);
  if (of_files.has_errors()) {
    return reject(of_files);
  }
  const WaiverFilter& filter = request.filter;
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
  const auto trials = plan_verification(project, request.local, waivers, planning, of_plan);
  observer.on_diagnostics(of_plan);
  if (of_plan.has_errors()) {
    return reject(of_plan);
  }
  const auto run = run_trials(project, planning, *request.local.executor, std::move(setup), observer);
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
  result.removal_failed = request.remove && !remove_proven(project, result, observer);
  return result;
}

}  // namespace proctor
