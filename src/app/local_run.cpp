#include "app/local_run.hpp"

#include <algorithm>

#include "app/interrupts.hpp"
#include "base/digest.hpp"
#include "exec/local_allocator.hpp"
#include "exec/machine_facts.hpp"
#include "run/scheduler.hpp"
#include "store/store_listener.hpp"

namespace proctor {
namespace {

constexpr Seconds k_tick{0.1};

RunHeader make_header(const Project& project, const Planning& planning, const RunSetup& setup,
                      const SourceState& sources) {
  RunHeader header{.token = random_token(),
                   .project = project.name(planning.catalog->config),
                   .commit = sources.commit,
                   .dirty = sources.dirty(),
                   .started = wall_now(),
                   .repeat_flags = setup.repeat_flags,
                   .repeat = setup.options.repeat.value_or(0),
                   .gpus_declared = planning.inventory.declared};
  for (const Gpu& gpu : planning.inventory.gpus) {
    header.gpus.push_back(gpu.name);
    header.gpu_indices.push_back(gpu.index);
  }
  return header;
}

RunFinished drive(Scheduler& scheduler, Allocator& allocator, Ledger& ledger) {
  const Seconds start = steady_now();
  const auto now = [&] { return steady_now() - start; };
  const auto heed_interrupts = [&] {
    if (interrupt_count() > 0) {
      scheduler.interrupt(describe_interrupt());
    }
  };
  Seconds next_tick{};
  for (heed_interrupts(), scheduler.dispatch(now()); !scheduler.done(); scheduler.dispatch(now())) {
    if (now() >= next_tick) {
      ledger.tick();
      next_tick = now() + k_tick;
    }
    const auto reports = allocator.wait(next_tick - now());
    heed_interrupts();
    for (const Report& report : reports) {
      scheduler.handle(report, now());
    }
  }
  const Verdict verdict = scheduler.verdict();
  const bool cut_short =
      std::ranges::any_of(ledger.record().tally(), [](const auto& count) { return is_missing(count.first); });
  return {verdict, now(), cut_short ? scheduler.stop_reason() : ""};
}

}  // namespace

Result<FinishedRun> run_locally(const Project& project, const Planning& planning, const RunSetup& setup) {
  auto store = Store::open(project.state);
  if (!store) {
    return fail(store.error().message);
  }
  auto outputs = setup.outputs;
  outputs.push_back(project.state);
  const SourceState sources = source_state(project.root, outputs);
  RunHeader header = make_header(project, planning, setup, sources);
  catch_interrupts();
  const auto id = store->begin_run(header, planning.plan.full());
  if (!id) {
    return fail(id.error().message);
  }
  header.id = *id;

  StoreListener recorder(*store);
  auto listeners = setup.listeners;
  listeners.insert(listeners.begin(), &recorder);
  Ledger ledger(listeners);
  ledger.emit(opening_event(header, planning.plan));
  if (setup.options.reuses() && sources.commit.empty()) {
    ledger.emit(
        Notice{"nothing is reused, because only a git commit can show that the sources are the same"});
  }
  RunFinished end;
  {
    StoredEvidence evidence(planning.plan, planning.inventory, project.root, sources, *store,
                            {setup.options.reuses(), setup.reuse_from});
    LocalAllocator allocator(planning.plan, planning.inventory,
                             {project.root, store->log_folder(*id), setup.options.detailed_log});
    Scheduler scheduler(planning.plan,
                        {setup.jobs, usable_cores(), header.repeat, !setup.options.disable_fail_fast},
                        allocator, evidence, ledger);
    end = drive(scheduler, allocator, ledger);
  }
  if (!sources.commit.empty()) {
    const SourceState after = source_state(project.root, outputs);
    end.sources_changed = after.commit != sources.commit || after.tracked_changes != sources.tracked_changes;
  }
  if (end.sources_changed) {
    ledger.emit(Notice{"tracked files changed during the run, so its passes will not be reused"});
  }
  recorder.on_tick(ledger.record());
  if (recorder.trouble() && end.verdict == Verdict::passed) {
    end.verdict = Verdict::incomplete;
    end.reason = "its results could not be stored";
  }
  ledger.emit(end);
  if (const auto pruned = store->prune(planning.catalog->config.keep); !pruned && !recorder.trouble()) {
    return FinishedRun{ledger.record(), std::nullopt, pruned.error()};
  }
  return FinishedRun{ledger.record(), recorder.trouble()};
}

}  // namespace proctor
