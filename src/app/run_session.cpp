#include "app/run_session.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <future>
#include <thread>

#include "analysis/analyse.hpp"
#include "app/event_mask.hpp"
#include "base/digest.hpp"
#include "evidence/run_evidence.hpp"
#include "executor/common/machine_use.hpp"
#include "git/git.hpp"
#include "git/lineage.hpp"
#include "inputs/checkout_inputs.hpp"
#include "process/interrupts.hpp"
#include "record/regression.hpp"
#include "store/store_listener.hpp"

namespace proctor {
namespace {

// Without a branch, the commit names the series, because two detached checkouts may be unrelated.
std::string series_of(const RunSetup& setup, const std::string& branch, const std::string& commit) {
  if (!setup.series.empty() || commit.empty()) {
    return setup.series;
  }
  return branch.empty() ? commit : branch;
}

// Carries out one run, from its first event to its last.
class RunSession {
 public:
  RunSession(const Project& project, const Planning& planning, const ExecutorType& type,
             const RunSetup& setup, Store store, std::future<std::string> branch)
      : m_project(project), m_planning(planning), m_type(type), m_setup(setup), m_store(std::move(store)) {
    auto outputs = setup.outputs;
    outputs.insert(outputs.end(), {project.state, project.path(config().operator_settings.cluster.journals)});
    auto sources = source_state(project.root, outputs);
    m_git_error = sources ? m_inputs.git_error() : sources.error();
    if (m_git_error) {
      m_inputs.distrust({ErrorKind::not_found, "git cannot say what state the checkout is in"});
    } else {
      m_sources = std::move(*sources);
    }
    // Git must have answered before the first event. From then on a test may change the repository, and the
    // checkout may belong to the tests' user.
    if (TargetBranch target = m_finding_target.get(); !m_sources.commit.empty()) {
      m_target = std::move(target);
    }
    const std::string current = branch.get();
    m_header = setup.resumes ? *setup.resumes : new_header(current);
  }

  Result<FinishedRun> run() {
    if (m_header.commit != commit() || m_header.sources != m_sources.tracked_changes) {
      return fail(m_git_error.value_or(
          Error{ErrorKind::conflict,
                fmt::format("the sources are no longer those of run {}; restore them, or start a new run",
                            m_header.id)}));
    }
    const auto executor = m_early_executor ? std::move(*m_early_executor) : create_executor();
    if (!executor) {
      return fail(executor.error());
    }
    m_header.resume_folder = (*executor)->resume_folder();
    catch_interrupts();
    return (m_setup.resumes ? reopen() : begin()).map([&] { return carry_out(**executor); });
  }

 private:
  const Config& config() const { return m_planning.catalog->config; }
  const RunRecord& record() const { return m_ledger->record(); }
  const std::string& commit() const {
    return m_setup.commit.empty() || m_sources.commit.empty() ? m_sources.commit : m_setup.commit;
  }
  bool hands_checkout_over() const { return m_project.untrusted || config().operator_settings.sandbox; }
  void notice(const std::string& text) { m_ledger->emit(Notice{text}); }

  Result<std::unique_ptr<Executor>> create_executor() const {
    return m_type.create({m_planning.plan, m_planning.inventory, m_header, m_project.root, m_setup.jobs,
                          m_setup.options.detailed_log});
  }

  RunHeader new_header(const std::string& branch) const {
    RunHeader header{.id = m_setup.id,
                     .token = random_token(),
                     .project = m_project.name(config()),
                     .commit = commit(),
                     .tested = m_setup.tested,
                     .dirty = m_sources.dirty(),
                     .series = series_of(m_setup, branch, m_sources.commit),
                     .branch = m_setup.branch,
                     .root = m_project.root,
                     .store = m_project.state,
                     .started = wall_now(),
                     .repeat_flags = m_setup.repeat_flags,
                     .repeat = m_setup.options.repeat.value_or(0),
                     .gpus_declared = m_planning.inventory.declared,
                     .probe_error = m_planning.inventory.probe_error,
                     .executor = m_type.info(),
                     .job = m_setup.job,
                     .sources = m_sources.tracked_changes,
                     .base = m_setup.base,
                     .fail_fast = !m_setup.options.disable_fail_fast,
                     .reuse = m_setup.options.reuses(),
                     .reuse_from = m_setup.reuse_from,
                     .high_priority = m_setup.options.high_priority};
    for (const Gpu& gpu : m_planning.inventory.gpus) {
      header.gpus.push_back(gpu.name);
      header.gpu_indices.push_back(gpu.index);
    }
    std::ranges::transform(m_planning.plan.not_here, std::back_inserter(header.not_here),
                           &Plan::LeftOut::stage);
    return header;
  }

  // The store comes first, so that no report shows a result that has not been stored.
  std::vector<Listener*> listeners() {
    auto all = m_setup.listeners;
    all.insert(all.begin(), &m_recorder);
    return all;
  }

  void open_ledger(RunRecord past) {
    m_ledger.emplace(listeners(), std::move(past));
    if (m_mask.empty()) {
      return;
    }
    m_ledger->filter_events([this](const Event& event) {
      if (const auto* finished = std::get_if<AttemptFinished>(&event)) {
        if (const auto masked = m_mask.mask_log(finished->attempt.log); !masked) {
          notice(masked.error().message);
        }
      }
      return m_mask.apply(event);
    });
  }

  Result<> begin() {
    return m_store.begin_run(m_header, m_planning.plan.full(), m_target).map([&](RunId id) {
      m_header.id = id;
      open_ledger({});
      m_ledger->emit(opening_event(m_header, m_planning.plan));
      // The server's listener has just given the checkout to the tests' user.
      if (hands_checkout_over()) {
        m_inputs.restart_watch();
      }
      if (m_git_error) {
        notice(m_git_error->message + "; this run is tied to no commit");
      }
    });
  }

  Result<> reopen() {
    return m_store.reopen_run(m_header.id).map([&](RunRecord&& past) {
      open_ledger(std::move(past));
      for (Listener* listener : m_setup.listeners) {
        listener->on_resume(record());
      }
    });
  }

  ReusePolicy policy() {
    std::optional<RunRecord> within;
    if (m_header.reuse_from) {
      // A run that cannot be read has reused nothing that is known.
      within = m_store.load(*m_header.reuse_from)
                   .value_or(std::nullopt)
                   .value_or(RunRecord{{*m_header.reuse_from}});
    }
    return reuse_policy(*m_planning.catalog, m_setup.scope, within ? &*within : nullptr);
  }

  FinishedRun carry_out(Executor& executor) {
    executor.start(record(), m_store.log_folder(m_header.id));
    const auto stored = m_store.evidence(m_evidence_project);
    const auto can_run = [&](const StageDefinition& stage) {
      return !stage.disabled && !m_type.route(config(), stage).refusal && !executor.shortfall(stage);
    };
    const Inventory inventory = inventory_for_evidence(m_type, m_planning.inventory);
    RunEvidence evidence({m_planning.plan, inventory, m_inputs, *stored, system_clock(), policy(), can_run},
                         *m_ledger);
    const auto signal = [] {
      return interrupt_count() > 0 ? std::optional(describe_interrupt()) : std::nullopt;
    };
    const RunFinished ending = run_to_end(m_planning.plan, executor, evidence, *m_ledger, system_clock(),
                                          {signal, m_setup.stop_request},
                                          [this] { return m_store.case_durations().value_or(Durations{}); });
    evidence.finish();
    const auto stopped = executor.stop();
    if (!stopped) {
      notice(stopped.error().message);
    }
    // This may take a while on a shared file system, so it comes after the GPUs have been given back.
    if (m_type.info().remote) {
      m_inputs.note_added_in_copies(executor.check_copies());
      evidence.finish();
    }
    await_probes(evidence);
    FinishedRun finished = finish(ending);
    if (stopped && !finished.store_error) {
      executor.remove_files();
    }
    return finished;
  }

  // On a cluster, a probe may wait for a node, so this comes after the executor has given its own back.
  void await_probes(RunEvidence& evidence) {
    constexpr Seconds k_patience_once_stopped{3};
    constexpr Seconds k_between_stop_checks{0.2};
    std::optional<Seconds> deadline;
    Seconds next_check = steady_now() + k_between_stop_checks;
    while (!evidence.confirm_probes(deadline && steady_now() >= *deadline)) {
      if (!deadline && steady_now() >= next_check) {
        next_check = steady_now() + k_between_stop_checks;
        if (interrupt_count() > 0 || (m_setup.stop_request && m_setup.stop_request(record()))) {
          deadline = steady_now() + k_patience_once_stopped;
        }
      }
      std::this_thread::sleep_for(std::chrono::milliseconds(2));
    }
  }

  void analyse(bool sources_changed) {
    std::optional<Error> error;
    const auto lookup = [&](const HistoryKey& key) {
      auto history = error ? std::vector<Observation>{} : m_store.observations(key);
      error = history ? error : history.error();
      return std::move(history).value_or(std::vector<Observation>{});
    };
    const OpenRuns open_runs = m_store.open_runs_beside(m_header).value_or(OpenRuns{});
    const FailuresAnalysed analysed =
        analyse_failures(record(), sources_changed, m_target, lookup, open_runs);
    if (error) {
      notice("failures are labelled without their history: " + error->message);
    }
    if (!analysed.failures.empty()) {
      m_ledger->emit(analysed);
    }
  }

  FinishedRun finish(RunFinished ending) {
    if (const auto unjudged = describe_missing_baselines(*m_planning.catalog, record())) {
      notice(*unjudged);
    }
    ending.sources_changed = m_inputs.has_changed_sources();
    analyse(ending.sources_changed);
    ending.reason = m_mask.apply(ending.reason);  // the store gets this event before the ledger does
    if (!m_recorder.commit_ending(ending, record()) && ending.verdict == Verdict::passed) {
      ending.verdict = Verdict::incomplete;
      ending.reason = "its results could not be stored";
    }
    m_ledger->emit(ending);
    FinishedRun finished{record(), m_recorder.error()};
    relabel(finished);
    if (const auto pruned = m_store.prune(config().operator_settings.keep); !pruned && !m_recorder.error()) {
      finished.pruning_error = pruned.error();
    }
    return finished;
  }

  // If this fails, the runs stay marked, and the next run to end labels them.
  void relabel(FinishedRun& finished) {
    auto all = m_store.relabel([this](Event event) { return m_mask.apply(std::move(event)); });
    for (Relabelled& run : std::move(all).value_or(std::vector<Relabelled>{})) {
      if (run.after.header.id == m_header.id) {
        finished.record = std::move(run.after);
      } else {
        finished.relabelled.push_back(std::move(run));
      }
    }
  }

  const Project& m_project;
  const Planning& m_planning;
  const ExecutorType& m_type;
  const RunSetup& m_setup;
  EventMask m_mask{m_planning.plan};
  Store m_store;
  StoreListener m_recorder{m_store};
  SourceState m_sources;
  std::optional<Error> m_git_error;
  RunHeader m_header;
  // An executor on this machine needs no header, so its first agent can load while the checkout is read.
  std::optional<Result<std::unique_ptr<Executor>>> m_early_executor =
      m_type.info().remote ? std::nullopt : std::optional(create_executor());
  TargetBranch m_target;
  std::future<TargetBranch> m_finding_target = std::async(std::launch::async, [this] {
    return find_target_branch(m_project.root, m_setup.resumes ? m_setup.resumes->base : m_setup.base);
  });
  CheckoutInputs m_inputs{{.root = m_project.root,
                           .state = m_project.state,
                           .own_paths = m_setup.outputs,
                           .untrusted = m_project.untrusted,
                           .owner = m_setup.scope.owner,
                           .trusted = m_setup.scope.trusted},
                          *m_planning.catalog,
                          m_type};
  std::string m_evidence_project = m_setup.scope.project.empty() ? m_inputs.project() : m_setup.scope.project;
  std::optional<Ledger> m_ledger;
};

}  // namespace

Result<FinishedRun> execute_run(const Project& project, const Planning& planning,
                                const ExecutorType& executor, const RunSetup& setup) {
  // Git names the branch while the session reads the checkout.
  auto branch = std::async(std::launch::async,
                           [&] { return setup.series.empty() ? current_branch(project.root) : ""; });
  return Store::open(project.state).and_then([&](Store&& store) {
    auto finished = RunSession(project, planning, executor, setup, std::move(store), std::move(branch)).run();
    if (!finished) {
      finished.error().message = EventMask(planning.plan).apply(finished.error().message);
    }
    return finished;
  });
}

}  // namespace proctor
