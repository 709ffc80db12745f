#include "agent/agent.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/prctl.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <memory>
#include <utility>

#include "agent/agent_process.hpp"
#include "agent/gpu_release.hpp"
#include "agent/rank_runner.hpp"
#include "agent/report_mask.hpp"
#include "agent/supervisor.hpp"
#include "base/clock.hpp"
#include "base/text.hpp"
#include "gpu/lock.hpp"
#include "gpu/nvidia_smi.hpp"
#include "gpu/orphans.hpp"
#include "process/exchange.hpp"
#include "process/interrupts.hpp"
#include "process/process_tree.hpp"
#include "record/gpu_words.hpp"

namespace proctor {
namespace {

// The machine's clock, except that a sleep ends when the attempt is cancelled.
class CancellableClock final : public Clock {
 public:
  explicit CancellableClock(Supervisor& supervisor) : m_supervisor(supervisor) {}

  Seconds now() const override { return system_clock().now(); }
  WallTime wall_time() const override { return system_clock().wall_time(); }
  bool sleep(Seconds duration) override {
    m_supervisor.pause(duration);
    return !m_supervisor.cancelled();
  }

 private:
  Supervisor& m_supervisor;
};

// The folders of a multi-node test exist for as long as this object does. If one cannot be made, the code
// that needs it reports the error.
class RankFolders {
 public:
  explicit RankFolders(const Ranks& ranks) : m_ranks(ranks) {
    if (std::error_code ignored; !ranks.folder.empty()) {
      std::filesystem::create_directories(ranks.folder, ignored);
      const OpenCreation for_the_test(true);
      std::filesystem::create_directory(ranks.rendezvous_folder, ignored);
    }
  }
  RankFolders(const RankFolders&) = delete;
  ~RankFolders() {
    if (std::error_code ignored; !m_ranks.folder.empty()) {
      std::filesystem::remove_all(m_ranks.folder, ignored);
      std::filesystem::remove_all(m_ranks.rendezvous_folder, ignored);
    }
  }

 private:
  const Ranks& m_ranks;
};

// The metrics of a multi-node test are read from output that its ranks have masked already. The ranks' own
// reports hold those that the masking has changed.
void restore_masked_metrics(AttemptReport& report, const SecretMask& mask) {
  if (report.ranks.empty() || mask.empty()) {
    return;
  }
  std::vector<Metric>& metrics = report.attempt.metrics;
  std::erase_if(metrics, [](const Metric& metric) { return contains(metric.name, k_masked); });
  for (const RankReport& rank : report.ranks) {
    for (const Metric& metric : rank.report.attempt.metrics) {
      if (const std::string text = fmt::format("{} {}\n", metric.name, metric.value);
          mask.apply(text) != text) {
        metrics.push_back(metric);
      }
    }
  }
}

class Agent {
 public:
  Agent(Channel& controller, Descriptor signals, const FrameworkLookup& frameworks)
      : m_controller(controller),
        m_frameworks(frameworks),
        m_supervisor(controller, std::move(signals)),
        m_clock(m_supervisor),
        m_gpu_release([this](const auto& uuids) { return sample_gpus(uuids, m_supervisor.cancel_fd()); },
                      m_clock) {}

  void serve() {
    while (auto message = m_supervisor.next_request()) {
      // Any other message was meant for an attempt that had ended before the message arrived.
      if (auto* request = std::get_if<TestRequest>(&*message)) {
        m_next = std::move(*request);
      }
      while (const auto request = std::exchange(m_next, std::nullopt)) {
        const TestDone done = run(*request);
        m_controller.send(encode(AgentReply(done)));
      }
    }
  }

 private:
  TestDone run(const TestRequest& request) {
    for (size_t i = m_gpus_in_use.size(); i < request.gpus.size() && !request.gpus[i].lock.empty(); ++i) {
      m_gpus_in_use.emplace_back(request.gpus[i].lock);
    }
    const Seconds started = m_clock.now();
    const RankFolders folders(request.ranks);
    TestDone done{request.attempt_id, run_observed(request)};
    const SecretMask& mask = m_supervisor.log().mask();
    mask_report(done.report, request, mask);
    done.report.attempt.duration = m_clock.now() - started;
    done.worker_ended = !m_next;
    if (!request.gpus.empty()) {
      check_gpus(request, done);
    }
    std::optional<ObservedAccess> observed;
    if (done.worker_ended) {
      m_gpus_in_use.clear();
      observed = m_supervisor.observation().finish(mask);
    }
    if (observed && !observed->doubt.empty()) {
      m_supervisor.log().note("what the test reads is not known, because " + observed->doubt);
    }
    complete(done.report);
    mask_report(done.report, request, mask);  // for the leaks and the other texts that `complete` adds
    done.report.observation = std::move(observed);
    done.failed_as_expected = failed_only_as_expected(done.report, request.filter);
    return done;
  }

  void check_gpus(const TestRequest& request, TestDone& done) {
    const bool has_listed = !done.report.parts.empty() || !done.report.suite.empty();
    Outcome outcome = has_listed ? Outcome::passed : attempt_without_waivers(done.report).outcome;
    // On a dead GPU, an entry can pass by its other cases.
    if (!went_wrong(outcome) && std::ranges::any_of(done.report.cases, [](const CaseReport& one) {
          return (one.outcome == Outcome::skipped || one.outcome == Outcome::xfailed) &&
                 mentions_gpus(one.reason);
        })) {
      outcome = Outcome::skipped;
    }
    const bool was_abrupt = (went_wrong(outcome) && !failed_only_as_expected(done.report, request.filter)) ||
                            m_supervisor.killed_something();
    GpuCheck checked = m_gpu_release.check(request, {outcome, done.worker_ended, was_abrupt});
    done.gpus_free = checked.free;
    done.gpu_faults = std::move(checked.faults);
    for (const GpuFault& fault : done.gpu_faults) {
      m_supervisor.log().note(fmt::format("{} cannot be used: {}", fault.uuid, fault.reason));
    }
  }

  AttemptReport run_observed(const TestRequest& request) {
    WorkerObservation& observation = m_supervisor.observation();
    if (observation.begin_attempt(request)) {
      m_runners.erase(request.kind);  // its cached listings come from files that this observer has not seen
    }
    AttemptReport report;
    observation.run([&] { report = run_test(request); });
    if (request.observed.empty() || m_supervisor.cancelled() || !report.parts.empty() ||
        !report.suite.empty()) {
      return report;
    }
    // A pass does not count either, because a test may leave out the checks for which it lacks the
    // privileges. A part of one case may have asked for its successor, which it can do only once.
    if (!m_next && request.split != Split::by_case && observation.give_up_for_privileges()) {
      return run_test(request);
    }
    if (const size_t count = observation.interrupted_calls();
        count > 0 && went_wrong(attempt_without_waivers(report).outcome)) {
      m_supervisor.log().note(
          fmt::format("signals interrupted {}, which may fail with EINTR only under observation",
                      counted(count, "file call")));
    }
    return report;
  }

  AttemptReport run_test(const TestRequest& request) {
    if (const auto begun = m_supervisor.begin_attempt(request); !begun) {
      for (const auto& [kind, runner] : m_runners) {
        runner->kill_process();
      }
      return {{.outcome = Outcome::not_run, .reason = begun.error().message}};
    }
    if (!request.ranks.launcher.empty()) {
      return run_on_ranks(m_supervisor, request);
    }
    const Framework* framework = m_frameworks(request.kind);
    if (framework == nullptr) {
      return {{.outcome = Outcome::not_run,
               .reason = fmt::format("the agent knows no runner kind '{}'", request.kind)}};
    }
    std::unique_ptr<EntryRunner>& runner = m_runners[request.kind];
    if (!runner) {
      runner = framework->make_runner(m_supervisor);
    }
    AttemptReport report = runner->run(with_real_case_ids(request, m_supervisor.log().mask()));
    // The leader's launcher does not start the test's framework on a follower, which so reports no result.
    if (request.role == RankRole::follower && m_supervisor.exited_with_zero()) {
      report = {{.outcome = Outcome::passed}};
    }
    m_next = runner->announced_request();
    if (auto as_sent = m_supervisor.take_announced(); as_sent && m_next) {
      m_next = std::move(as_sent);
    }
    return report;
  }

  // Closes the log, and adds to the report what the log and the supervisor know.
  void complete(AttemptReport& report) {
    m_supervisor.flush_output();
    report.attempt.artifacts = m_supervisor.finish_artifacts();
    AttemptLog& log = m_supervisor.log();
    const Attempt so_far = attempt_without_waivers(report);
    report.output = went_wrong(so_far.outcome) ? log.summary() : OutputSummary{.tail = log.tail()};
    if (!so_far.ran && !so_far.shared_failure) {
      log.note(so_far.reason);
    }
    if (const auto closed = log.close(); !closed) {
      report.log_error = closed.error().message;
    }
    report.attempt.metrics = log.metrics();
    restore_masked_metrics(report, log.mask());
    std::ranges::copy(m_supervisor.leaks(), std::back_inserter(report.attempt.leaks));
    report.attempt = attempt_without_waivers(report);
    if (report.cases.empty() && report.ranks.empty()) {
      report.output = {};  // what is stored of it is already in the attempt
    }
  }

  Channel& m_controller;
  const FrameworkLookup& m_frameworks;
  Supervisor m_supervisor;
  CancellableClock m_clock;
  GpuRelease m_gpu_release;
  std::map<std::string, std::unique_ptr<EntryRunner>> m_runners;  // by kind
  std::optional<TestRequest> m_next;                              // to run without waiting for the controller
  std::vector<GpuInUse> m_gpus_in_use;
};

}  // namespace

void serve_requests(Channel& controller, Descriptor signals, const FrameworkLookup& frameworks) {
  Agent(controller, std::move(signals), frameworks).serve();
}

void serve_as_agent(const FrameworkLookup& frameworks) {
  // The agent takes another name, so that it survives `pkill proctor` and can clean up.
  ::prctl(PR_SET_NAME, k_agent_name);
  ::fcntl(agent_fd(), F_SETFD, FD_CLOEXEC);
  adopt_orphans();
  mark_descendants();
  Channel controller{Descriptor(agent_fd())};
  serve_requests(controller, open_signal_descriptor(), frameworks);
}

}  // namespace proctor
