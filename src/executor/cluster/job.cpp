#include "executor/cluster/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "executor/cluster/time_limit.hpp"

namespace proctor {
namespace {

// How long a job gets to end by itself before the batch system is asked to cancel it.
constexpr Seconds k_stopping_time{8};

const TestRequest* test_in(const AgentRequest& request) {
  const auto* next = std::get_if<NextTest>(&request);
  return next != nullptr && next->test ? &*next->test : std::get_if<TestRequest>(&request);
}

bool may_be_the_jobs_fault(const TestDone& done) {
  return went_wrong(done.report.attempt.outcome) && !done.failed_as_expected;
}

// A preflight exits with EX_CONFIG if it cannot judge the node, such as when it was built for another GPU.
bool reports_own_misconfiguration(const AttemptReport& report) {
  return report.attempt.reason == "exit 78" || std::ranges::any_of(report.ranks, [](const RankReport& rank) {
           return reports_own_misconfiguration(rank.report);
         });
}

bool is_preflight(const AttemptId& attempt) {
  return attempt.number == 0;
}

}  // namespace

ClusterJob::ClusterJob(const Cluster& cluster, std::string name, const JobSpec& spec,
                       std::unique_ptr<Transport> transport)
    : m_cluster(cluster), m_name(std::move(name)), m_spec(spec), m_transport(std::move(transport)) {}

Result<ClusterJob> ClusterJob::create(const Cluster& cluster, const std::string& name, const JobSpec& spec,
                                      const std::string& log_folder,
                                      const std::optional<TestRequest>& preflight) {
  auto transport = cluster.spool.create(name, log_folder);
  if (const auto sent = transport.and_then([&](const auto& created) { return created->send(spec); }); !sent) {
    return fail(sent.error());
  }
  ClusterJob job(cluster, name, spec, std::move(*transport));
  if (preflight) {
    job.start_test(*preflight);
    job.m_tests_started = 0;
  }
  return job;
}

Result<ClusterJob> ClusterJob::recover(const Cluster& cluster, const std::string& name,
                                       JobSpool::Reopened reopened, std::vector<JournaledResult>& finished) {
  const auto& sent = reopened.sent;
  const auto* spec = sent.empty() ? nullptr : std::get_if<JobSpec>(&sent.front());
  if (spec == nullptr) {
    return fail(ErrorKind::damaged, fmt::format("{} holds no job", cluster.spool.folder_of(name)));
  }
  if (spec->version > k_journal_version) {
    return fail(ErrorKind::newer_format,
                fmt::format("{} was written by a newer Proctor", cluster.spool.folder_of(name)));
  }
  ClusterJob job(cluster, name, *spec, std::move(reopened.transport));
  job.replay(sent, finished);
  if (job.m_journal_complete) {
    job.m_running.reset();  // it ended without reading that request
  } else if (std::holds_alternative<EndJob>(sent.back())) {
    job.begin_stopping();
  }
  if (job.started()) {
    // How much of its time is left is not known, so it finishes its test and gets no other.
    job.m_tests_started = 1;
    job.m_spec.limit = Seconds(0);
  } else if (spec->version < k_journal_version && !job.stopping()) {
    job.dismiss();  // its older Proctor would not understand this version's requests
  }
  return job;
}

// Pairs each result in the journal with the request that it answers, to find out how far the job has come.
void ClusterJob::replay(const std::vector<AgentRequest>& sent, std::vector<JournaledResult>& finished) {
  auto next_request = sent.begin();
  const auto advance = [&](bool in_same_process) {
    m_running.reset();
    next_request = std::find_if(next_request, sent.end(), [&](const AgentRequest& request) {
      return test_in(request) != nullptr && std::holds_alternative<NextTest>(request) == in_same_process;
    });
    if (next_request != sent.end()) {
      m_running = test_in(*next_request)->attempt_id;
      m_log = test_in(*next_request++)->log;
    }
  };
  advance(false);
  std::vector<Update> unused;
  auto replies = m_transport->receive(Transport::Read::now);
  for (AgentReply& reply : replies) {
    auto* done = std::get_if<TestDone>(&reply);
    const bool wants_next = std::holds_alternative<WantsNext>(reply);
    const bool moved_on =
        done != nullptr && (!done->worker_ended || std::any_of(next_request, sent.end(), test_in));
    if (&reply == &replies.back() && !moved_on && (done != nullptr || wants_next)) {
      m_unread.push_back(
          std::move(reply));  // it may still need the batch system's confirmation, or an answer
    } else if (done != nullptr) {
      if (is_preflight(done->attempt_id)) {
        end_preflight(*done, m_log);
      } else {
        done->report.attempt.log = m_transport->fetch_log(m_log);
        finished.push_back(
            {done->attempt_id, done->report, m_gpus, m_nodes.empty() ? "" : "a job on " + m_nodes});
      }
      advance(!done->worker_ended);
    } else if (!wants_next) {
      handle_reply(std::move(reply), unused);
    }
  }
}

std::string ClusterJob::place() const {
  return fmt::format("job {}{}", m_id, m_nodes.empty() ? "" : " on " + m_nodes);
}

bool ClusterJob::has_time_for(const PlannedTest& test) const {
  const Seconds expected = test.estimate ? allowance(test) : std::min(test.timeout, m_spec.limit / 2);
  // If no job could get more time, a fresh job takes any test. Otherwise that test could never run.
  if (m_tests_started == 0) {
    return expected <= m_spec.limit || !m_spec.limit_can_grow;
  }
  return m_cluster.clock.now() - *m_started + expected < m_spec.limit;
}

std::optional<AttemptId> ClusterJob::unadopted_attempt() const {
  return m_running && !is_preflight(*m_running) && !m_worker && !m_ended ? m_running : std::nullopt;
}

bool ClusterJob::should_be_cancelled() const {
  return !m_ended && stopping() &&
         (!started() || (m_running && !m_worker) ||
          m_cluster.clock.now() - *m_stopping_since >= k_stopping_time);
}

bool ClusterJob::is_unresponsive() const {
  return m_cancelling && m_cluster.clock.now() - *m_stopping_since > 2 * k_stopping_time;
}

void ClusterJob::note_submission(const Result<std::string>& id) {
  if (id) {
    m_id = *id;
    return;
  }
  dismiss();  // in case the batch system did take the job, and only its answer was lost
  m_ended = true;
  m_fault = {"not submitted: " + id.error().message};
}

void ClusterJob::send(const AgentRequest& request) {
  if (const auto sent = m_transport->send(request); !sent) {
    abort({sent.error().message});
  }
}

void ClusterJob::begin_stopping() {
  m_stopping_since = m_stopping_since.value_or(m_cluster.clock.now());
}

void ClusterJob::start_test(const TestRequest& request) {
  ++m_tests_started;
  m_running = request.attempt_id;
  m_log = request.log;
  send(request);
}

void ClusterJob::announce(const std::optional<TestRequest>& request) {
  m_announced = request;
  send(NextTest{request});
}

void ClusterJob::cancel_test() {
  m_cancelling = true;
  begin_stopping();
  send(CancelTest{});
}

void ClusterJob::dismiss() {
  begin_stopping();
  send(EndJob{});
}

void ClusterJob::discard() {
  m_running.reset();
  m_unread.clear();
  dismiss();
}

void ClusterJob::abort(JobFault fault) {
  m_fault = m_fault.value_or(std::move(fault));
  // Backdating the stop makes the job due for cancellation at once.
  begin_stopping();
  m_stopping_since = std::min(*m_stopping_since, m_cluster.clock.now() - k_stopping_time);
}

void ClusterJob::end_preflight(const TestDone& done, const std::string& log) {
  if (is_acceptable(done.report.attempt.outcome)) {
    return;
  }
  const std::string blamed = blamed_node(done.report);
  const std::string node = blamed.empty() && m_spec.nodes == 1 ? m_nodes : blamed;
  const bool blames_itself = reports_own_misconfiguration(done.report);
  m_fault = {.reason = fmt::format(
                 "the preflight {}{} ({}){}; see {}", blames_itself ? "cannot run" : "failed",
                 node.empty() ? "" : " on " + node, done.report.attempt.reason,
                 blames_itself ? ", which is no fault of the node" : "", m_transport->fetch_log(log)),
             .bad_node = blames_itself ? "" : node,
             .failed_preflight = true};
  dismiss();
}

void ClusterJob::deliver(TestDone done, std::vector<Update>& updates) {
  const std::string log = m_log;
  const auto next = std::exchange(m_announced, std::nullopt);
  const std::string excuse = std::exchange(m_excuse, "");
  if (m_running != done.attempt_id) {
    return;  // a controller that died had announced this test, and nobody waits for it
  }
  m_running.reset();
  if (!excuse.empty() && may_be_the_jobs_fault(done) && !m_cancelling) {
    done.report = {{.outcome = Outcome::not_run, .reason = excuse, .duration = done.report.attempt.duration}};
  }
  if (is_preflight(done.attempt_id)) {
    end_preflight(done, log);
    return;
  }
  const bool goes_on = !done.worker_ended && next;
  if (goes_on) {
    m_running = next->attempt_id;
    m_log = next->log;
  }
  const bool runs_unknown_test = !done.worker_ended && !next;  // announced by a controller that died
  if (m_cancelling || runs_unknown_test) {
    dismiss();
  }
  if (m_worker) {
    done.report.attempt.log = m_transport->fetch_log(log);
    updates.push_back(update_from_report(*m_worker, std::move(done.report), !goes_on));
  }
  m_worker = goes_on ? m_worker : std::nullopt;
}

void ClusterJob::note_ready(const HostReady& ready) {
  m_started = m_cluster.clock.now();
  m_nodes = m_nodes.empty() ? ready.node : m_nodes;
  if (!ready.gpu.empty()) {
    m_gpus = {{.name = ready.gpu}};
    if (ready.sm) {
      m_gpus.front().capability = {*ready.sm / 10, *ready.sm % 10};
    }
  }
  // A job of an older controller gets no further test, so its version does not matter.
  if (m_spec.version == k_journal_version && ready.version != k_journal_version) {
    abort({.reason =
               fmt::format("{} is another version of Proctor; install this version on the nodes, or remove "
                           "{}.proctor",
                           m_cluster.spool.program(), m_cluster.batch.names().settings_key),
           .is_final = true});
  }
}

void ClusterJob::handle_reply(AgentReply reply, std::vector<Update>& updates) {
  std::visit(Overloaded{
                 [&](const HostReady& ready) { note_ready(ready); },
                 [&](TestDone& done) {
                   // When the batch system ends a job, the test dies first, which looks like the test's own
                   // failure. Under the launcher the test gets a warning signal, and may even exit with 0.
                   if ((may_be_the_jobs_fault(done) || m_spec.uses_launcher) && !m_cancelling) {
                     m_unconfirmed = std::move(done);
                     m_unconfirmed_since = m_cluster.clock.now();
                   } else {
                     deliver(std::move(done), updates);
                   }
                 },
                 [&](TestOutput& output) {
                   if (m_worker) {
                     updates.emplace_back(OutputArrived{*m_worker, std::move(output.text)});
                   }
                 },
                 [&](const WantsNext&) {
                   if (m_worker) {
                     updates.emplace_back(NextWanted{*m_worker});
                   } else {
                     announce(std::nullopt);
                   }
                 },
                 [](const TimeLeft&) {},  // only ranks send it, to the agent that launched them
                 [&](const JobEnded&) {
                   m_journal_complete = true;
                   begin_stopping();
                 },
             },
             reply);
}

void ClusterJob::read_journal(Transport::Read read, std::vector<Update>& updates) {
  std::ranges::move(m_transport->receive(read), std::back_inserter(m_unread));
  // A job that wrote the last line of its journal was not being killed, so its last result stands.
  if (m_unconfirmed && !m_unread.empty() && std::holds_alternative<JobEnded>(m_unread.back())) {
    deliver(*std::exchange(m_unconfirmed, std::nullopt), updates);
  }
  for (; !m_unconfirmed && !m_unread.empty(); m_unread.pop_front()) {
    handle_reply(std::move(m_unread.front()), updates);
  }
}

JobFault ClusterJob::fault_of(const JobStatus* status) const {
  const std::string& system = m_cluster.batch.names().system;
  if (status == nullptr) {
    return {fmt::format("{} no longer knows {}", system, place())};
  }
  const std::string& state = status->state_text;
  const std::string one_node = m_spec.nodes == 1 ? m_nodes : "";
  switch (status->state == JobState::pending ? EndCause::preempted : status->end_cause) {
    case EndCause::node_failure:
      return {fmt::format("a node failed under {} ({})", place(), state), one_node};
    case EndCause::time_limit:
      return {.reason = fmt::format("{} reached its time limit ({})", place(), state),
              .hit_time_limit = true};
    case EndCause::out_of_memory:
      return {.reason = fmt::format("{} ran out of memory ({})", place(), state), .retry_test = false};
    case EndCause::preempted:
      return {fmt::format("{} was pre-empted or requeued ({})", place(), state)};
    case EndCause::other:
      return {fmt::format("{} ended {} ({})", system, place(), state)};
    case EndCause::exited:
      break;
  }
  const std::string output = printable_line(trim(m_cluster.spool.output_tail(m_name)));
  return {
      fmt::format("the worker of {} was lost ({}){}{}", place(), state, output.empty() ? "" : ": ", output),
      m_journal_complete ? "" : one_node};
}

void ClusterJob::apply_status(const JobStatus* status, Seconds asked, std::vector<Update>& updates) {
  if (status != nullptr) {
    m_id = status->id;
    m_nodes = status->nodes.empty() || (m_spec.nodes == 1 && !m_nodes.empty()) ? m_nodes : status->nodes;
  }
  const bool requeued =
      status != nullptr && status->state == JobState::pending && m_started && *m_started < asked;
  if (status != nullptr && status->state != JobState::ended && !requeued) {
    if (status->state == JobState::suspended) {
      excuse_running_test(place() + " was suspended while it ran");
    } else if (status->preempted && (m_unconfirmed || m_spec.uses_launcher)) {
      abort({place() + " was pre-empted (PREEMPTED)"});
    } else if (m_unconfirmed && m_unconfirmed_since < asked && status->state == JobState::running) {
      deliver(*std::exchange(m_unconfirmed, std::nullopt), updates);
    }
    return;
  }
  read_journal(Transport::Read::now, updates);
  read_journal(Transport::Read::now, updates);  // this settles a result that the first read left unconfirmed
  if (stopping() && !m_running && !m_worker) {
    m_ended = true;
  } else {
    mark_lost(m_fault.value_or(fault_of(status)), updates);
  }
}

void ClusterJob::mark_lost(JobFault fault, std::vector<Update>& updates) {
  m_ended = true;
  m_unconfirmed.reset();
  if (m_worker) {
    const bool retry =
        fault.retry_test && (!fault.hit_time_limit || m_spec.limit_can_grow || m_tests_started > 1);
    updates.emplace_back(WorkerLost{*std::exchange(m_worker, std::nullopt), fault.reason, retry,
                                    m_transport->fetch_log(m_log)});
  }
  // If the job was being stopped anyway, its disappearance is not a fault.
  if (!m_cancelling && (!stopping() || m_journal_complete || m_fault)) {
    m_fault = std::move(fault);
  }
}

}  // namespace proctor
