#include "executor/cluster/job.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "executor/cluster/time_limit.hpp"

namespace proctor {
namespace {

// How long a job gets to end by itself before the batch system is asked to cancel it.
constexpr Seconds k_stopping_time{8};

bool may_be_the_jobs_fault(const TestDone& done) {
  return went_wrong(done.report.attempt.outcome) && !done.failed_as_expected;
}

// A preflight exits with EX_CONFIG if it cannot judge the node, such as when it was built for another GPU.
bool reports_own_misconfiguration(const AttemptReport& report) {
  return report.attempt.reason == "exit 78" || std::ranges::any_of(report.ranks, [](const RankReport& rank) {
           return reports_own_misconfiguration(rank.report);
         });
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
    job.start_test(0, *preflight);
    job.m_tests_started = 0;
  }
  return job;
}

std::string ClusterJob::place() const {
  const std::string& noun = m_cluster.batch.names().job;
  return (m_id.empty() ? "a " + noun : noun + " " + m_id) + (m_nodes.empty() ? "" : " on " + m_nodes);
}

bool ClusterJob::has_time_for(const PlannedTest& test) const {
  const Seconds expected = test.estimate ? allowance(test) : std::min(test.timeout, m_spec.limit / 2);
  // If no job could get more time, a fresh job takes any test. Otherwise that test could never run.
  if (m_tests_started == 0) {
    return expected <= m_spec.limit || !m_spec.limit_can_grow;
  }
  return m_cluster.clock.now() - *m_started + expected < m_spec.limit;
}

bool ClusterJob::busy() const {
  return std::ranges::any_of(m_slots, [](const auto& slot) { return slot.second.busy(); });
}

std::map<SlotNumber, AttemptId> ClusterJob::unadopted_attempts() const {
  std::map<SlotNumber, AttemptId> attempts;
  for (const auto& [number, slot] : m_slots) {
    if (slot.running && !is_preflight(*slot.running) && !slot.worker && !m_ended) {
      attempts.emplace(number, *slot.running);
    }
  }
  return attempts;
}

SlotNumber ClusterJob::free_slot() const {
  SlotNumber number = 0;
  while (m_slots.contains(number) && m_slots.at(number).busy()) {
    ++number;
  }
  return number;
}

bool ClusterJob::awaits_status() const {
  return std::ranges::any_of(m_slots, [&](const auto& slot) {
    return slot.second.unconfirmed || (stopping() && slot.second.worker);
  });
}

bool ClusterJob::should_be_cancelled() const {
  const bool is_awaited =
      std::ranges::any_of(m_slots, [](const auto& slot) { return slot.second.worker.has_value(); });
  return !m_ended && stopping() &&
         (!started() || (busy() && !is_awaited) ||
          m_cluster.clock.now() - *m_stopping_since >= k_stopping_time);
}

bool ClusterJob::is_unresponsive() const {
  return m_cancelling && m_cluster.clock.now() - *m_stopping_since > 2 * k_stopping_time;
}

void ClusterJob::note_submission(const Submission& id) {
  if (id) {
    m_id = *id;
    return;
  }
  dismiss();  // in case the batch system did take the job, and only its answer was lost
  m_ended = true;
  const SubmitError& error = id.error();
  const std::string remedy = error.longest_limit ? "; asking for " + format_duration(*error.longest_limit)
                             : error.is_full     ? "; waiting until other jobs have ended"
                                                 : "";
  m_fault = {.reason = "not submitted: " + error.message + remedy,
             .is_final = error.is_final,
             .longest_limit = error.longest_limit,
             .is_full = error.is_full};
}

void ClusterJob::send(const AgentRequest& request) {
  if (const auto sent = m_transport->send(request); !sent) {
    abort({sent.error().message});
  }
}

void ClusterJob::begin_stopping() {
  m_stopping_since = m_stopping_since.value_or(m_cluster.clock.now());
}

// A job that was lost has let go of its workers already.
void ClusterJob::detach(SlotNumber slot, WorkerId worker) {
  if (m_slots.at(slot).worker == worker) {
    m_slots.at(slot).worker.reset();
  }
}

void ClusterJob::start_test(SlotNumber slot, TestRequest request) {
  ++m_tests_started;
  m_slots[slot].running = request.attempt_id;
  m_slots[slot].log = request.log;
  request.slot = slot;
  send(request);
}

void ClusterJob::announce(SlotNumber slot, const std::optional<TestRequest>& request) {
  m_slots.at(slot).announced = request;
  send(NextTest{request, slot});
}

void ClusterJob::cancel_test(SlotNumber slot) {
  m_cancelling = m_draining = true;
  begin_stopping();
  send(CancelTest{slot});
}

void ClusterJob::dismiss() {
  begin_stopping();
  send(EndJob{});
}

void ClusterJob::drain() {
  m_draining = true;
  if (!busy()) {
    dismiss();
  }
}

void ClusterJob::discard(SlotNumber slot) {
  m_slots.at(slot) = {};
  drain();
}

void ClusterJob::excuse_running_tests(const std::string& reason) {
  for (auto& [number, slot] : m_slots) {
    slot.excuse = slot.running ? reason : "";
  }
}

void ClusterJob::note_sick_gpu(const std::string& reason) {
  const std::string node = m_spec.nodes == 1 ? m_nodes : m_first_node;
  const std::string consequence =
      node.empty() ? "" : fmt::format(", so no further {} uses {}", m_cluster.batch.names().job, node);
  m_fault = m_fault.value_or(
      JobFault{.reason = fmt::format("{} has a faulty GPU{} ({})", place(), consequence, reason),
               .bad_node = node,
               .has_sick_gpu = true});
}

void ClusterJob::excuse_gpu_faults(TestDone& done) {
  if (done.gpu_faults.empty()) {
    return;
  }
  note_sick_gpu(done.gpu_faults.front().reason);
  std::ranges::copy(done.gpu_faults, std::back_inserter(m_gpu_faults));
  const bool is_plain_pass = done.report.attempt.outcome == Outcome::passed &&
                             std::ranges::none_of(done.report.cases, [](const CaseReport& one) {
                               return one.outcome == Outcome::skipped || one.outcome == Outcome::xfailed;
                             });
  if (!is_plain_pass && !m_cancelling) {
    done.report = {{.outcome = Outcome::not_run,
                    .reason = "its GPU is faulty: " + done.gpu_faults.front().reason,
                    .duration = done.report.attempt.duration}};
  }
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

void ClusterJob::deliver(Slot& slot, TestDone done, std::vector<Update>& updates) {
  const std::string log = slot.log;
  const auto next = std::exchange(slot.announced, std::nullopt);
  const std::string excuse = std::exchange(slot.excuse, "");
  if (slot.running != done.attempt_id) {
    return;  // a controller that died had announced this test, and nobody waits for it
  }
  slot.running.reset();
  if (!excuse.empty() && may_be_the_jobs_fault(done) && !m_cancelling) {
    done.report = {{.outcome = Outcome::not_run, .reason = excuse, .duration = done.report.attempt.duration}};
  }
  if (is_preflight(done.attempt_id)) {
    end_preflight(done, log);
    return;
  }
  excuse_gpu_faults(done);
  const bool goes_on = !done.worker_ended && next;
  if (goes_on) {
    slot.running = next->attempt_id;
    slot.log = next->log;
  }
  const bool runs_unknown_test = !done.worker_ended && !next;  // announced by a controller that died
  if (slot.worker) {
    done.report.attempt.log = m_transport->fetch_log(log);
    updates.push_back(update_from_report(*slot.worker, std::move(done.report), !goes_on));
  }
  slot.worker = goes_on ? slot.worker : std::nullopt;
  if (m_draining || runs_unknown_test) {
    drain();
  }
}

void ClusterJob::note_ready(const HostReady& ready) {
  m_started = m_cluster.clock.now();
  m_nodes = m_nodes.empty() ? ready.node : m_nodes;
  m_first_node = ready.node;
  m_devices = ready.gpus;
  if (!ready.gpu_fault.empty()) {
    note_sick_gpu(ready.gpu_fault);
    dismiss();
  }
  if (!ready.gpu.empty() && m_required_type != nullptr && !m_required_type->fits(ready.gpu)) {
    m_fault = m_fault.value_or(JobFault{
        .reason = fmt::format("{} has the GPU {}, which is not of the type {}; correct {}.node_selectors",
                              place(), printable_line(ready.gpu), m_required_type->name,
                              m_cluster.batch.names().settings_key),
        .bad_node = m_nodes});
    dismiss();
  }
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

void ClusterJob::sort_replies(std::vector<AgentReply> replies) {
  for (AgentReply& reply : replies) {
    if (const auto slot = slot_of(reply)) {
      m_slots[*slot].unread.push_back(std::move(reply));
    } else if (const auto* ready = std::get_if<HostReady>(&reply)) {
      note_ready(*ready);
    } else if (std::holds_alternative<JobEnded>(reply)) {
      m_journal_complete = true;
      begin_stopping();
    }
  }
}

void ClusterJob::handle_reply(Slot& slot, AgentReply reply, std::vector<Update>& updates) {
  if (auto* done = std::get_if<TestDone>(&reply)) {
    // When the batch system ends a job, the test dies first, which looks like the test's own failure. Under
    // the launcher the test gets a warning signal, and may even exit with 0.
    if ((may_be_the_jobs_fault(*done) || m_spec.uses_launcher) && !m_cancelling) {
      slot.unconfirmed = std::move(*done);
      slot.unconfirmed_since = m_cluster.clock.now();
    } else {
      deliver(slot, std::move(*done), updates);
    }
  } else if (auto* output = std::get_if<TestOutput>(&reply); output != nullptr && slot.worker) {
    updates.emplace_back(OutputArrived{*slot.worker, std::move(output->text)});
  } else if (auto* question = std::get_if<WantsNext>(&reply)) {
    if (slot.worker) {
      updates.emplace_back(NextWanted{*slot.worker});
    } else {
      announce(question->slot, std::nullopt);
    }
  }
}

// A job that wrote the last line of its journal was not being killed, so its results need no confirmation.
void ClusterJob::read_slot(Slot& slot, std::vector<Update>& updates) {
  while (slot.unconfirmed ? m_journal_complete : !slot.unread.empty()) {
    if (slot.unconfirmed) {
      deliver(slot, *std::exchange(slot.unconfirmed, std::nullopt), updates);
    } else {
      handle_reply(slot, std::move(slot.unread.front()), updates);
      slot.unread.pop_front();
    }
  }
}

void ClusterJob::read_journal(Transport::Read read, std::vector<Update>& updates) {
  sort_replies(m_transport->receive(read));
  for (auto& [number, slot] : m_slots) {
    read_slot(slot, updates);
  }
  if (const auto failure = m_transport->failure(); failure && !stopping()) {
    abort({fmt::format("{} cannot be reached: {}", place(), *failure)});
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
      return {.reason = fmt::format("{} ran out of memory ({})", place(), state),
              .out_of_memory = true,
              .retry_test = false};
    case EndCause::preempted:
      return {fmt::format("{} was pre-empted or requeued ({})", place(), state)};
    case EndCause::evicted:
      return {fmt::format("{} was evicted ({})", place(), state)};
    case EndCause::cannot_start:
      return {.reason = fmt::format("{} cannot start ({})", place(), state), .is_final = true};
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
    const bool has_unconfirmed =
        std::ranges::any_of(m_slots, [](const auto& slot) { return slot.second.unconfirmed.has_value(); });
    if (status->state == JobState::suspended) {
      excuse_running_tests(place() + " was suspended while it ran");
    } else if (status->preempted && (has_unconfirmed || m_spec.uses_launcher)) {
      abort({place() + " was pre-empted (PREEMPTED)"});
    } else if (status->state == JobState::running) {
      for (auto& [number, slot] : m_slots) {
        if (slot.unconfirmed && slot.unconfirmed_since < asked) {
          deliver(slot, *std::exchange(slot.unconfirmed, std::nullopt), updates);
        }
      }
    }
    return;
  }
  read_journal(Transport::Read::now, updates);
  if (stopping() && !busy()) {
    m_ended = true;
  } else {
    mark_lost(m_fault.value_or(fault_of(status)), updates);
  }
}

void ClusterJob::mark_lost(JobFault fault, std::vector<Update>& updates) {
  m_ended = true;
  // If several tests were running, it is not known which of them has used up the job's memory.
  const bool side_by_side =
      std::ranges::count_if(m_slots, [](const auto& slot) { return slot.second.busy(); }) > 1;
  const bool retry = (fault.retry_test || (fault.out_of_memory && side_by_side)) &&
                     (!fault.hit_time_limit || m_spec.limit_can_grow || m_tests_started > 1);
  for (auto& [number, slot] : m_slots) {
    slot.unconfirmed.reset();
    if (slot.worker) {
      updates.emplace_back(WorkerLost{*std::exchange(slot.worker, std::nullopt), fault.reason, retry,
                                      m_transport->fetch_log(slot.log)});
    }
  }
  // If the job was being stopped anyway, its disappearance is not a fault.
  if (!m_cancelling && (!stopping() || m_journal_complete || m_fault)) {
    m_fault = std::move(fault);
  }
}

}  // namespace proctor
