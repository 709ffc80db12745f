#include "server/workers/run_process.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <sys/utsname.h>

#include <algorithm>
#include <csignal>

#include "agent/agent_binary.hpp"
#include "app/baselines.hpp"
#include "app/run_session.hpp"
#include "base/shell_words.hpp"
#include "base/text.hpp"
#include "evidence/stage_inputs.hpp"
#include "process/interrupts.hpp"
#include "record/gpu_notes.hpp"
#include "report/markdown_text.hpp"
#include "report/observation_text.hpp"
#include "server/checkout/run_workspace.hpp"
#include "server/checkout/workspace.hpp"
#include "server/gate/gate_recorder.hpp"
#include "server/queue/relabelled_runs.hpp"
#include "server/queue/run_queue.hpp"
#include "server/queue/run_totals.hpp"
#include "server/state/repository_ids.hpp"
#include "server/state/reuse_audit.hpp"
#include "server/state/service_log.hpp"
#include "server/waivers/automatic_requests.hpp"
#include "server/waivers/waiver_verification.hpp"
#include "server/watch/run_report.hpp"
#include "server/workers/board_feed.hpp"
#include "server/workers/outbox_feed.hpp"

namespace proctor {
namespace {

class RunProcess final : public Listener {
 public:
  RunProcess(const ServerConfig& config, BotStore& store, const Clock& clock, BotRun run)
      : m_config(config), m_store(store), m_clock(clock), m_run(std::move(run)) {}

  void run_to_end() {
    Conclusion conclusion;
    try {
      const auto ran = run_tests();
      if (!ran && !m_has_started) {
        announce_refusal(ran.error().message);
      }
      conclusion = ran ? *ran : conclude_without_record(Verdict::incomplete, ran.error().message);
    } catch (const std::exception& error) {
      conclusion = conclude_without_record(Verdict::incomplete, error.what());
    }
    (void)vacate_run_workspace(m_config, m_store, m_run.id);  // the server tries again, and reports a failure
    m_store.transaction([&] {
      BotRun run = *m_store.run(m_run.id);
      RunQueue queue(m_config, m_store, m_clock);
      revise_comments(m_store, GateKeeper(m_config, m_store, m_clock), m_relabelled);
      if (m_recorder) {
        m_recorder->finish(m_record ? &*m_record : nullptr);
      }
      if (m_interrupted && !run.is_cancelled_or_superseded()) {
        queue.requeue(run, m_record ? &*m_record : nullptr);
        return;
      }
      if (m_verified && !run.is_cancelled_or_superseded()) {
        request_removal(m_store, run, *m_verified);
      }
      run.keep_until = m_keep_until;
      queue.conclude(run, conclusion);
      report_to_watch(m_store, run, m_record, why_unstarted());
    });
  }

  void on_event(const Event& event, const RunRecord& record) override {
    m_has_started = true;
    // When the run starts, Proctor has finished with git and no test has begun. So this is the moment to give
    // the checkout to the tests' user.
    if (const std::string user =
            std::holds_alternative<RunStarted>(event) ? test_user(m_config.tests, m_run.slot) : "";
        !user.empty()) {
      if (const auto handed = give_to_user(m_folder, user); !handed) {
        throw std::runtime_error(handed.error().message);
      }
    } else if (const auto* started = std::get_if<AttemptStarted>(&event)) {
      m_gpus_since[{started->test.stage, started->test.test, started->number}] = {
          m_clock.now(), gpus_charged(*started, record.stages[started->test.stage].header)};
    } else if (const auto* finished = std::get_if<AttemptFinished>(&event)) {
      m_gpus_since.erase({finished->test.stage, finished->test.test, finished->attempt.number});
      m_gpu_time += finished->attempt.duration *
                    gpus_charged(finished->attempt, record.stages[finished->test.stage].header);
    } else if (const auto* listed = std::get_if<CasesFound>(&event)) {
      m_gpus_since.erase({listed->test.stage, listed->test.test, listed->number});
    } else if (const auto* output = std::get_if<OutputSeen>(&event)) {
      for (const std::string_view line : lines(output->text)) {
        log_line(fmt::format("run {}: {}: {}", m_run.id, record.test(output->test).id, line));
      }
    }
  }

 private:
  ProbeOutcome why_unstarted() const {
    if (m_prepared && !m_prepared->planning) {
      return ProbeOutcome::not_built;
    }
    return m_prepared && m_prepared->planning->plan.empty() ? ProbeOutcome::missing : ProbeOutcome::no_result;
  }

  std::string series() const {
    if (m_run.probe) {
      return "bisect/" + m_run.revision.branch;
    }
    if (m_run.group) {
      return "group/" + m_run.revision.commit;
    }
    return m_run.thread.pull != 0 ? fmt::format("pull/{}", m_run.thread.pull) : m_run.revision.branch;
  }

  JobInfo job_info() const {
    JobInfo job{.url = m_config.run_url(m_run.id)};
    if (m_run.schedule) {
      job.labels["schedule"] = m_run.schedule->name;
    }
    return job;
  }

  void announce_refusal(const std::string& reason) {
    for (const auto& feed : m_feeds) {
      feed->send_refusal({.id = m_run.id,
                          .project = m_run.thread.repository,
                          .commit = m_run.revision.commit,
                          .series = series(),
                          .started = m_clock.wall_time(),
                          .job = job_info()},
                         reason);
    }
  }

  // Returns the command that confines the tests.
  Result<std::vector<std::string>> set_up_workspace(bool keep) {
    return make_run_workspace(m_config, m_store, m_run.id, keep)
        .and_then([&](const std::string& folder) {
          m_folder = folder;
          return sandbox_command(m_config.tests, m_run.slot, m_folder);
        })
        .and_then([&](const std::vector<std::string>& sandbox) {
          return (keep ? keep_workspace(m_folder, sandbox) : Result<>{}).map([&] { return sandbox; });
        });
  }

  Result<Preparation> check_out(const Repository& repository, const RunOptions& options) {
    return set_up_workspace(options.selection.debug).and_then([&](const auto& sandbox) {
      return prepare(m_config, repository, Mirror(m_config, repository), m_run.revision, options,
                     GateKeeper(m_config, m_store, m_clock).query_for(m_run), {m_folder, sandbox});
    });
  }

  Result<Conclusion> run_tests() {
    const Repository* repository = m_config.find(m_run.thread.repository);
    if (repository == nullptr) {
      return fail(ErrorKind::not_found, "the server no longer serves this repository");
    }
    if (!m_run.request) {
      return fail(ErrorKind::damaged, "the run's stored request cannot be read; post the command again");
    }
    const RunOptions options = *m_run.request;  // a copy, because `m_run` is read again during the run
    if (m_run.schedule && m_run.schedule->verifies_waivers) {
      return verify(*repository, options.repeat);
    }
    auto checked_out = check_out(*repository, options);
    if (!checked_out) {
      return fail(checked_out.error());
    }
    const Preparation* prepared = &m_prepared.emplace(std::move(*checked_out));
    Diagnostics diagnostics = prepared->diagnostics;
    // Every commit of a search is held to the baselines by which the failure was judged.
    if (const auto& probe = m_run.probe; probe && prepared->planning) {
      load_baselines(prepared->project, *prepared->planning->catalog,
                     {probe->failed_commit, m_run.revision.branch, probe->failed_run}, diagnostics);
    }
    if (prepared->planning) {
      m_config.executor->check(prepared->planning->catalog->config, prepared->project.state,
                               options.high_priority, diagnostics);
    }
    // The run that this one waited for may have left nothing to retry.
    if (!diagnostics.has_errors() && m_run.retry && prepared->planning->plan.empty()) {
      m_store.transaction([&] {
        GateKeeper gate(m_config, m_store, m_clock);
        gate.require(m_run, *prepared->gate);
        gate.add_reuse(m_run, prepared->gate->reusable);
        m_store.boards().add(totals_of_reuse(prepared->forecast.reused.gpu_time));
      });
      return conclude_without_work();
    }
    if (diagnostics.has_errors() || prepared->planning->plan.empty()) {
      return fail(ErrorKind::invalid_input,
                  diagnostics.has_errors()
                      ? diagnostics.text()
                      : "nothing is selected: " + explain_empty(*prepared->planning, options.selection));
    }
    return execute(*prepared, options);
  }

  Result<Conclusion> execute(const Preparation& prepared, const RunOptions& options) {
    m_store.transaction([&] {
      m_run = *m_store.run(m_run.id);
      m_run.begun = !m_run.stop;
      m_store.save(m_run);
      if (m_run.begun) {
        m_store.boards().add(totals_of_reuse(prepared.forecast.reused.gpu_time));
      }
      if (!m_run.probe) {
        m_recorder.emplace(m_config, m_store, m_clock, m_run, prepared.planning->plan, prepared.gate);
      }
    });
    if (m_run.stop) {
      m_interrupted = true;
      return Conclusion{};
    }
    RunSetup setup = setup_for(options);
    if (m_run.is_post_merge()) {
      setup.scope.audited = owners_to_audit(
          m_store, m_run, m_clock.wall_time() - std::chrono::days(reuse_days(*prepared.planning->catalog)));
    }
    for (const auto& feed : m_feeds) {
      setup.listeners.push_back(feed.get());
    }
    const Planning& planning = *prepared.planning;
    auto finished = execute_run(prepared.project, planning, *m_config.executor, setup);
    if (!finished || finished->store_error) {
      return fail(finished ? *finished->store_error : finished.error());
    }
    m_relabelled = std::move(finished->relabelled);
    const RunRecord& record = m_record.emplace(std::move(finished->record));
    for (const MissedFailure& miss : missed_failures(record)) {
      log_line(fmt::format("run {}: reuse missed a failure: {}", m_run.id, describe_miss(record, miss)));
    }
    const bool cut_short =
        std::ranges::any_of(record.tally(), [](const auto& count) { return is_missing(count.first); });
    m_interrupted = cut_short && record.end.verdict != Verdict::failed &&
                    (m_run.stop == StopKind::pause || interrupt_count() > 0);
    Conclusion conclusion = conclude_from(record, &prepared, m_run);
    if (options.selection.debug) {
      m_keep_until =
          m_clock.wall_time() + std::chrono::duration_cast<WallTime::duration>(m_config.limits.debug_time);
      conclusion.details += debug_instructions();
    }
    return conclusion;
  }

  // The first run has this run's id. One that confirms passes beside their neighbours gets the store's next.
  Result<RunRecord> run_trials(const Project& project, const Planning& planning, const RunSetup& trials) {
    RunSetup setup = setup_for({.disable_reuse = true});
    setup.options = trials.options;
    setup.jobs = trials.jobs;
    setup.reuse_from.reset();
    if (m_record) {
      setup.id = 0;
    } else {
      m_store.transaction([&] {
        m_run = *m_store.run(m_run.id);
        m_run.begun = true;
        m_store.save(m_run);
      });
      std::ranges::transform(m_feeds, std::back_inserter(setup.listeners),
                             [](const auto& feed) { return feed.get(); });
    }
    auto finished = execute_run(project, planning, *m_config.executor, setup);
    if (!finished || finished->store_error) {
      return fail(finished ? *finished->store_error : finished.error());
    }
    if (!m_record) {
      m_record = finished->record;
    }
    if (m_run.stop || interrupt_count() > 0) {
      m_interrupted =
          m_record->end.verdict != Verdict::failed && finished->record.end.verdict != Verdict::failed;
      return fail(ErrorKind::unavailable, "it was interrupted, so it proposes no removal");
    }
    return std::move(finished->record);
  }

  Result<Conclusion> verify(const Repository& repository, std::optional<int> repeat) {
    const VerificationHost host{[&](const RunOptions& options) { return check_out(repository, options); },
                                std::bind_front(&RunProcess::run_trials, this)};
    return verify_branch_waivers(m_config, repeat, date_of(m_clock.wall_time()), host)
        .map([&](WaiveVerifyResult&& result) {
          return conclude_verification(m_verified.emplace(std::move(result)));
        });
  }

  RunSetup setup_for(const RunOptions& options) {
    RunSetup setup{
        .id = m_run.id, .options = options, .jobs = m_config.limits.jobs, .reuse_from = m_run.reuse_from};
    // With --debug nothing is reused, because the kept workspace must hold what the steps build.
    setup.options.reuse = !options.selection.debug && (!options.disable_reuse || m_run.continues);
    if (m_run.continues && (options.disable_reuse || m_run.reuse_from)) {
      setup.reuse_from = m_run.continues;
    }
    setup.base = m_run.revision.base();
    setup.commit = m_run.revision.commit;
    if (const Revision& revision = m_run.revision; !revision.tree.empty()) {
      setup.tested = {revision.merge.empty() ? "" : revision.target, revision.tree};
    }
    setup.series = series();
    setup.branch = m_run.revision.branch;
    setup.scope = reuse_scope(m_run);
    setup.job = job_info();
    if (!m_run.revision.target.empty()) {
      setup.repeat_flags = {"--base", m_run.revision.base()};
    }
    setup.listeners = {this, &m_board_feed};
    if (m_recorder) {
      setup.listeners.push_back(&*m_recorder);
    }
    setup.stop_request = [this](const RunRecord& /*record*/) { return stop_request(); };
    return setup;
  }

  std::optional<StopRequest> stop_request() {
    try {
      m_run = m_store.run(m_run.id).value_or(m_run);
    } catch (const DatabaseError&) {  // the tests that are running should not be wasted
      return std::nullopt;
    }
    if (m_run.stop) {
      return StopRequest{replace_all(m_run.stop_reason, "`", ""), m_run.stop == StopKind::supersede};
    }
    Seconds used = m_run.gpu_time + m_gpu_time;
    for (const auto& [attempt, held] : m_gpus_since) {
      used += (m_clock.now() - held.first) * held.second;
    }
    if (const auto& limit = m_config.limits.gpu_time;
        limit && (m_run.thread.pull != 0 || m_run.probe) && used > *limit) {
      return StopRequest{
          fmt::format("it used up the {} of GPU time that a command may take", format_duration(*limit))};
    }
    return std::nullopt;
  }

  std::string debug_instructions() const {
    utsname system{};
    ::uname(&system);
    const std::vector<std::string> words{"proctor",  "serve",
                                         "--config", m_store.value(k_config_path_key),
                                         "--enter",  std::to_string(m_run.id)};
    return fmt::format(
        "**The workspace is kept until {}.** On {}, as root{}, this opens a shell in it, with the stage's "
        "environment "
        "and GPUs, and confined as the tests were:\n\n{}",
        format_utc(*m_keep_until), inline_code(system.nodename),
        m_config.tests.users.empty() ? " or the server's user" : "",
        code_block(quote_words(words), 2000, "sh"));
  }

  const ServerConfig& m_config;
  BotStore& m_store;
  const Clock& m_clock;
  BotRun m_run;
  std::vector<std::unique_ptr<OutboxFeed>> m_feeds = outbox_feeds(m_config, m_store, m_run);
  BoardFeed m_board_feed{m_store, m_clock, m_run.is_post_merge()};
  bool m_has_started = false;
  std::string m_folder;
  std::optional<Preparation> m_prepared;
  std::optional<GateRecorder> m_recorder;
  std::optional<RunRecord> m_record;
  std::optional<WaiveVerifyResult> m_verified;
  std::vector<Relabelled> m_relabelled;
  bool m_interrupted = false;
  std::optional<WallTime> m_keep_until;
  Seconds m_gpu_time{};  // used by the attempts that have ended
  // When each running attempt started, and the GPUs that it costs.
  std::map<std::tuple<size_t, size_t, int>, std::pair<Seconds, double>> m_gpus_since;
};

}  // namespace

std::optional<int> run_as_bot_process(const std::vector<std::string>& arguments) {
  if (arguments.size() != 3 || arguments.front() != k_run_argument) {
    return std::nullopt;
  }
  ::fcntl(k_run_lock_fd, F_SETFD, FD_CLOEXEC);
  adopt_agent_binary(Descriptor(k_run_agent_fd));
  ::umask(022);                   // tests that run as another user must read the checkout
  std::signal(SIGPIPE, SIG_IGN);  // the server's log may close when the server dies
  BotStore store(arguments[1], system_clock());
  Diagnostics diagnostics;
  ServerConfig config = parse_server_config({"the server's file", store.value(k_config_text_key)},
                                            store.value(k_config_folder_key), diagnostics);
  for (auto& [key, webhook] : config.webhooks) {
    webhook.template_text = store.value(k_template_key_prefix + key);
  }
  const auto run = store.run(parse_integer(arguments[2]).value_or(0));
  if (!run || run->state != RunState::running || diagnostics.has_errors() ||
      !use_stored_names(config, store)) {
    return 1;
  }
  protect_cluster_credentials(config);
  RunProcess(config, store, system_clock(), *run).run_to_end();
  return 0;
}

}  // namespace proctor
