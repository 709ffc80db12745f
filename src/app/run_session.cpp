#include "app/run_session.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "process/interrupts.hpp"
#include "app/stored_evidence.hpp"
#include "base/digest.hpp"
#include "git/lineage.hpp"
#include "analysis/analyse.hpp"

namespace proctor {
namespace {

constexpr Seconds k_tick{0.1};

// Detached checkouts of different commits may have nothing to do with each other.
std::string series_of(const RunSetup& setup, const std::string& root, const std::string& commit) {
  if (!setup.series.empty() || commit.empty()) {
    return setup.series;
  }
  const std::string branch = current_branch(root);
  return branch.empty() ? commit : branch;
}

}  // namespace

RunSession::RunSession(const Project& project, const Planning& planning, const RunSetup& setup, Store store)
    : m_project(project), m_planning(planning), m_setup(setup), m_store(std::move(store)) {
  const Config& config = planning.catalog->config;
  auto outputs = setup.outputs;
  outputs.insert(outputs.end(), {project.state, project.path(config.cluster.journals)});
  m_sources = source_state(project.root, outputs);
  if (!m_sources.commit.empty()) {
    m_stamps.emplace(project.root, outputs);
  }
  m_header = {.id = setup.id,
              .token = random_token(),
              .project = project.name(config),
              .commit = m_sources.commit,
              .dirty = m_sources.dirty(),
              .series = series_of(setup, project.root, m_sources.commit),
              .root = project.root,
              .store = project.state,
              .stamps = m_stamps ? m_stamps->digest() : "",
              .started = wall_now(),
              .repeat_flags = setup.repeat_flags,
              .repeat = setup.options.repeat.value_or(0),
              .gpus_declared = planning.inventory.declared,
              .sources = m_sources.tracked_changes,
              .base = setup.base,
              .fail_fast = !setup.options.disable_fail_fast,
              .reuse = setup.options.reuses(),
              .reuse_from = setup.reuse_from,
              .high_priority = setup.options.high_priority};
  for (const Gpu& gpu : planning.inventory.gpus) {
    m_header.gpus.push_back(gpu.name);
    m_header.gpu_indices.push_back(gpu.index);
  }
}

std::vector<Listener*> RunSession::listeners() {
  auto all = m_setup.listeners;
  all.insert(all.begin(), &m_recorder);
  return all;
}

// Before the first event, after which the checkout may belong to whoever runs the tests.
void RunSession::find_target() {
  if (!m_header.commit.empty()) {
    m_target = find_target_branch(m_project.root, m_header.base);
  }
}

Result<> RunSession::begin() {
  find_target();
  catch_interrupts();
  const Plan& plan = m_planning.plan;
  return m_store.begin_run(m_header, plan.full()).map([&](RunId id) {
    m_header.id = id;
    RunStarted opening = opening_event(m_header, plan);
    opening.run.probe_trouble = m_planning.inventory.trouble;
    std::ranges::transform(plan.not_here, std::back_inserter(opening.run.not_here), &Plan::LeftOut::stage);
    m_ledger.emplace(listeners()).emit(opening);
    if (m_header.reuse && m_sources.commit.empty()) {
      notice("nothing is reused, because only a git commit can show that the sources are the same");
    }
  });
}

Result<> RunSession::resume(const RunHeader& past) {
  if (past.commit != m_header.commit || past.sources != m_header.sources) {
    return fail(
        fmt::format("the sources are no longer those of run {}; restore them, or start a new run", past.id));
  }
  catch_interrupts();
  return m_store.reopen_run(past.id).map([&](RunRecord&& record) {
    m_header = past;
    find_target();
    m_ledger.emplace(listeners(), std::move(record));
    for (Listener* listener : m_setup.listeners) {
      listener->on_resume(m_ledger->record());
    }
  });
}

RunFinished RunSession::drive(Allocator& allocator, SchedulerOptions options) {
  options.repeat = m_header.repeat;
  options.fail_fast = m_header.fail_fast;
  StoredEvidence evidence(m_planning.plan, m_planning.inventory, m_project.root, m_sources, m_store,
                          m_header);
  Scheduler scheduler(m_planning.plan, options, allocator, evidence, *m_ledger);
  const Seconds start = steady_now() - std::max<Seconds>(wall_now() - m_header.started, Seconds(0));
  const auto now = [&] { return steady_now() - start; };
  std::optional<StopOrder> stop;
  const auto heed_interrupts = [&] {
    if (stop || interrupt_count() > 0) {
      scheduler.interrupt(stop ? stop->reason : describe_interrupt());
    }
  };
  Seconds next_tick{};
  heed_interrupts();
  for (scheduler.dispatch(now()); !scheduler.done(); scheduler.dispatch(now())) {
    if (now() >= next_tick) {
      m_ledger->tick();
      stop = stop || !m_setup.stop_order ? stop : m_setup.stop_order(record());
      next_tick = now() + k_tick;
    }
    for (const Report& report : allocator.wait(next_tick - now())) {
      scheduler.handle(report, now());
    }
    heed_interrupts();
  }
  const bool cut_short =
      std::ranges::any_of(record().tally(), [](const auto& count) { return is_missing(count.first); });
  return {stop && stop->superseded ? Verdict::superseded : scheduler.verdict(), now(),
          cut_short ? scheduler.stop_reason() : ""};
}

void RunSession::analyse(bool sources_changed) {
  std::optional<Error> trouble;
  const FailuresAnalysed analysed =
      analyse_failures(record(), sources_changed, m_target, [&](const Subject& subject) {
        auto history = trouble ? std::vector<Observation>{} : m_store.observations(subject);
        trouble = history ? trouble : history.error();
        return std::move(history).value_or(std::vector<Observation>{});
      });
  if (trouble) {
    notice("failures are labelled without their history: " + trouble->message);
  }
  if (!analysed.failures.empty()) {
    m_ledger->emit(analysed);
  }
}

FinishedRun RunSession::end(RunFinished ending) {
  if (m_stamps) {
    const auto changed = m_stamps->first_change();
    ending.sources_changed = changed || m_stamps->digest() != m_header.stamps;
    if (ending.sources_changed) {
      notice(changed.value_or("the sources") +
             " changed during the run, so the run's passes will not be reused");
    }
  }
  analyse(ending.sources_changed);
  if (!m_recorder.commit_ending(ending, record()) && ending.verdict == Verdict::passed) {
    ending.verdict = Verdict::incomplete;
    ending.reason = "its results could not be stored";
  }
  m_ledger->emit(ending);
  const auto pruned = m_store.prune(m_planning.catalog->config.keep);
  return {record(), m_recorder.trouble(),
          pruned || m_recorder.trouble() ? std::nullopt : std::optional(pruned.error())};
}

}  // namespace proctor
