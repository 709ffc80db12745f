#include "executor/cluster/job.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "base/encoding.hpp"
#include "base/files.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "executor/cluster/job_relay.hpp"
#include "executor/cluster/time_limit.hpp"

namespace proctor {
namespace {

// For a job to act on an order to stop, before scancel does it.
constexpr Seconds k_leaving_time{8};

const TestJob* job_in(const AgentOrder& order) {
  const auto* next = std::get_if<NextJob>(&order);
  return next != nullptr && next->job ? &*next->job : std::get_if<TestJob>(&order);
}

std::vector<AgentOrder> read_orders(const std::string& folder) {
  std::vector<AgentOrder> orders;
  for (const std::string& line : LineReader(folder + k_orders_file).read()) {
    orders.push_back(decode_order(line).value_or(LeaveJob{}));
  }
  return orders;
}

}  // namespace

SlurmJob::SlurmJob(std::string folder, JobPlan plan, std::string store_logs)
    : m_folder(std::move(folder)),
      m_plan(plan),
      m_store_logs(std::move(store_logs)),
      m_journal(m_folder + k_journal_file) {}

Result<SlurmJob> SlurmJob::create(std::string folder, JobPlan plan, std::string store_logs,
                                  const std::optional<TestJob>& preflight) {
  std::error_code ignored;  // writing the files reports it
  std::filesystem::create_directories(folder, ignored);
  const auto written =
      create_empty_file(folder + k_journal_file)
          .and_then([&] { return create_empty_file(folder + k_orders_file); })
          .and_then([&] { return append_line(folder + k_orders_file, encode(AgentOrder(plan))); });
  if (!written) {
    return fail(written.error().message);
  }
  SlurmJob job(std::move(folder), plan, std::move(store_logs));
  if (preflight) {
    job.start_test(*preflight);
    job.m_tests_started = 0;
  }
  return job;
}

Result<SlurmJob> SlurmJob::recover(std::string folder, std::string store_logs,
                                   std::vector<JournaledResult>& finished) {
  const auto orders = read_orders(folder);
  const auto* plan = orders.empty() ? nullptr : std::get_if<JobPlan>(&orders.front());
  if (plan == nullptr || plan->version != k_journal_version) {
    return fail(fmt::format("{} holds no job of journal version {}", folder, k_journal_version));
  }
  SlurmJob job(std::move(folder), *plan, std::move(store_logs));
  // Plays both files through, as far as the worker has come.
  auto next_order = orders.begin();
  const auto advance = [&](bool in_same_process) {
    job.m_flight.reset();
    next_order = std::find_if(next_order, orders.end(), [&](const AgentOrder& order) {
      return job_in(order) != nullptr && std::holds_alternative<NextJob>(order) == in_same_process;
    });
    if (next_order != orders.end()) {
      job.m_flight = job_in(*next_order)->ticket;
      job.m_log = job_in(*next_order++)->log;
    }
  };
  advance(false);
  std::vector<Report> none;
  const auto journal = job.m_journal.read();
  for (size_t i = 0; i < journal.size(); ++i) {
    AgentReply reply = decode_reply(journal[i]).value_or(JobOutput{});
    auto* done = std::get_if<JobDone>(&reply);
    const bool moved_on =
        done != nullptr && (!done->worker_ended || std::any_of(next_order, orders.end(), job_in));
    if (i + 1 == journal.size() && !moved_on &&
        (done != nullptr || std::holds_alternative<JobWantsNext>(reply))) {
      job.m_unread.push_back(std::move(reply));  // it may yet need Slurm's word, or an answer
    } else if (done != nullptr) {
      if (done->ticket.attempt == 0) {
        job.end_preflight(*done, job.m_log);
      } else {
        done->attempt.log = job.keep_log(job.m_log);
        finished.push_back(
            {done->ticket, done->attempt, job.m_gpus, job.m_nodes.empty() ? "" : "a job on " + job.m_nodes});
      }
      advance(!done->worker_ended);
    } else if (!std::holds_alternative<JobWantsNext>(reply)) {
      job.take_reply(std::move(reply), none);
    }
  }
  if (job.m_left) {
    job.m_flight.reset();  // it never read that order
  } else if (std::holds_alternative<LeaveJob>(orders.back())) {
    job.m_leaving = steady_now();
  }
  // It finishes what it is doing and then goes, since how much of its time is left is not known.
  job.m_tests_started = job.started() ? 1 : 0;
  job.m_plan.limit = job.started() ? Seconds(0) : job.m_plan.limit;
  return job;
}

std::string SlurmJob::place() const {
  return fmt::format("job {}{}", id, m_nodes.empty() ? "" : " on " + m_nodes);
}

// Where no job could have more time, one that has run nothing takes any test, or that test could never run.
bool SlurmJob::has_time_for(const PlannedTest& test) const {
  const Seconds expected = test.estimate ? allowance(test) : std::min(test.timeout, m_plan.limit / 2);
  if (m_tests_started == 0) {
    return expected <= m_plan.limit || !m_plan.limit_can_grow;
  }
  return steady_now() - *m_started + expected < m_plan.limit;
}

bool SlurmJob::is_past_waiting_for() const {
  return m_cancelling && steady_now() - *m_leaving > 2 * k_leaving_time;
}

void SlurmJob::condemn(JobFault fault) {
  m_fault = m_fault.value_or(std::move(fault));
  m_leaving = std::min(m_leaving.value_or(steady_now()), steady_now() - k_leaving_time);
}

std::optional<Ticket> SlurmJob::unclaimed_flight() const {
  return m_flight && m_flight->attempt > 0 && !m_worker && !m_ended ? m_flight : std::nullopt;
}

bool SlurmJob::should_be_cancelled() const {
  return !m_ended && m_leaving &&
         (!started() || (m_flight && !m_worker) || steady_now() - *m_leaving > k_leaving_time);
}

void SlurmJob::order(const AgentOrder& what) {
  m_journal.expect_news();
  if (const auto written = append_line(m_folder + k_orders_file, encode(what)); !written) {
    condemn({written.error().message});
  }
}

void SlurmJob::start_test(const TestJob& job) {
  ++m_tests_started;
  m_flight = job.ticket;
  m_log = job.log;
  order(job);
}

void SlurmJob::announce(const std::optional<TestJob>& job) {
  m_announced = job;
  order(NextJob{job});
}

void SlurmJob::cancel_test() {
  m_cancelling = true;
  m_leaving = m_leaving.value_or(steady_now());
  order(CancelJob{});
}

void SlurmJob::dismiss() {
  m_leaving = m_leaving.value_or(steady_now());
  order(LeaveJob{});
}

// Into the store, which outlives the journals.
std::string SlurmJob::keep_log(const std::string& log) const {
  std::error_code error;
  const std::string kept = m_store_logs + "/" + std::filesystem::path(log).filename().string();
  std::filesystem::copy_file(log, kept, std::filesystem::copy_options::overwrite_existing, error);
  return error ? log : kept;
}

void SlurmJob::end_preflight(const JobDone& done, const std::string& log) {
  if (done.attempt.outcome >= Outcome::not_run) {
    const std::string node = done.blamed_node.empty() && m_plan.nodes == 1 ? m_nodes : done.blamed_node;
    m_fault = {.reason = fmt::format("the preflight failed{} ({}); see {}", node.empty() ? "" : " on " + node,
                                     done.attempt.reason, keep_log(log)),
               .bad_node = node,
               .failed_preflight = true};
    dismiss();
  }
}

void SlurmJob::deliver(JobDone done, std::vector<Report>& reports) {
  const std::string log = m_log;
  const auto next = std::exchange(m_announced, std::nullopt);
  const std::string doubt = std::exchange(m_doubt, "");
  if (m_flight != done.ticket) {
    return;  // what a dead controller had announced, and nobody waits for
  }
  m_flight.reset();
  if (!doubt.empty() && done.attempt.outcome >= Outcome::unstable && !m_cancelling) {
    done.attempt = {.outcome = Outcome::not_run, .reason = doubt, .duration = done.attempt.duration};
  }
  if (done.ticket.attempt == 0) {
    end_preflight(done, log);
    return;
  }
  const bool goes_on = !done.worker_ended && next;
  if (goes_on) {
    m_flight = next->ticket;
    m_log = next->log;
  }
  if (m_cancelling || (!done.worker_ended && !goes_on)) {
    dismiss();  // in the second case it has begun what a dead controller had announced
  }
  if (m_worker) {
    done.attempt.log = keep_log(log);
    reports.push_back({*m_worker, AttemptEnded{std::move(done.attempt), !goes_on}});
  }
  m_worker = goes_on ? m_worker : std::nullopt;
}

void SlurmJob::take_reply(AgentReply reply, std::vector<Report>& reports) {
  std::visit(Overloaded{
                 [&](const JobReady& ready) {
                   m_started = steady_now();
                   m_nodes = m_nodes.empty() ? ready.node : m_nodes;
                   if (!ready.gpu.empty()) {
                     m_gpus = {{.name = ready.gpu}};
                     if (ready.sm) {
                       m_gpus.front().capability = {*ready.sm / 10, *ready.sm % 10};
                     }
                   }
                 },
                 [&](JobDone& done) {
                   // When Slurm ends a job, the test dies first, which looks like a failure of its own.
                   // Under srun it gets a signal beforehand, and may even exit with 0.
                   if ((done.attempt.outcome >= Outcome::unstable || m_plan.uses_srun) && !m_cancelling) {
                     m_held = std::move(done);
                     m_held_since = steady_now();
                   } else {
                     deliver(std::move(done), reports);
                   }
                 },
                 [&](JobOutput& output) {
                   if (m_worker) {
                     reports.push_back({*m_worker, OutputArrived{std::move(output.text)}});
                   }
                 },
                 [&](const JobWantsNext&) {
                   if (m_worker) {
                     reports.push_back({*m_worker, NextWanted{}});
                   } else {
                     announce(std::nullopt);
                   }
                 },
                 [&](const JobLeft&) {
                   m_left = true;
                   m_leaving = m_leaving.value_or(steady_now());
                 },
             },
             reply);
}

void SlurmJob::read_journal(bool thoroughly, std::vector<Report>& reports) {
  for (const std::string& line : thoroughly ? m_journal.read() : m_journal.read_politely()) {
    m_unread.push_back(decode_reply(line).value_or(JobOutput{}));
  }
  // A worker that left in good order was not being killed.
  if (m_held && !m_unread.empty() && std::holds_alternative<JobLeft>(m_unread.back())) {
    deliver(*std::exchange(m_held, std::nullopt), reports);
  }
  for (; !m_held && !m_unread.empty(); m_unread.pop_front()) {
    take_reply(std::move(m_unread.front()), reports);
  }
}

JobFault SlurmJob::fault_of(const QueuedJob* seen) const {
  const std::string state = seen != nullptr ? seen->state : "";
  const std::string one_node = m_plan.nodes == 1 ? m_nodes : "";
  if (state == "NODE_FAIL" || state == "BOOT_FAIL") {
    return {fmt::format("a node failed under {} ({})", place(), state), one_node};
  }
  if (state == "TIMEOUT") {
    return {.reason = fmt::format("{} reached its time limit (TIMEOUT)", place()), .hit_time_limit = true};
  }
  if (state == "OUT_OF_MEMORY") {
    return {.reason = fmt::format("{} ran out of memory (OUT_OF_MEMORY)", place()), .retry_test = false};
  }
  if (state == "PREEMPTED" || state == "PENDING") {
    return {fmt::format("{} was pre-empted or requeued ({})", place(), state)};
  }
  if (state != "FAILED" && state != "COMPLETED") {
    return {state.empty() ? fmt::format("Slurm no longer knows {}", place())
                          : fmt::format("Slurm ended {} ({})", place(), state)};
  }
  const std::string output = read_file_tail(m_folder + "/slurm.out", 300).value_or("");
  return {fmt::format("the worker of {} was lost ({}){}{}", place(), state, trim(output).empty() ? "" : ": ",
                      printable_line(trim(output))),
          m_left ? "" : one_node};
}

void SlurmJob::take_state(const QueuedJob* seen, Seconds asked, std::vector<Report>& reports) {
  if (seen != nullptr) {
    id = seen->id;
    m_nodes = seen->nodes.empty() || (m_plan.nodes == 1 && !m_nodes.empty()) ? m_nodes : seen->nodes;
  }
  const bool requeued = seen != nullptr && seen->state == "PENDING" && m_started && *m_started < asked;
  if (seen != nullptr && !seen->has_ended() && !requeued) {
    if (seen->state == "SUSPENDED" || seen->state == "STOPPED") {
      cast_doubt(place() + " was suspended while it ran");
    } else if (seen->preempted && (m_held || m_plan.uses_srun)) {
      condemn({place() + " was pre-empted (PREEMPTED)"});
    } else if (m_held && m_held_since < asked && seen->state == "RUNNING") {
      deliver(*std::exchange(m_held, std::nullopt), reports);
    }
    return;
  }
  read_journal(true, reports);
  read_journal(true, reports);  // settles a result that the first reading held back
  if (m_leaving && !m_flight && !m_worker) {
    m_ended = true;
  } else {
    write_off(m_fault.value_or(fault_of(seen)), reports);
  }
}

void SlurmJob::write_off(JobFault fault, std::vector<Report>& reports) {
  m_ended = true;
  m_held.reset();
  if (m_worker) {
    const bool retry =
        fault.retry_test && (!fault.hit_time_limit || m_plan.limit_can_grow || m_tests_started > 1);
    reports.push_back(
        {*std::exchange(m_worker, std::nullopt), WorkerEnded{fault.reason, retry, keep_log(m_log)}});
  }
  // Nothing went wrong with a job that was being stopped anyway.
  if (!m_cancelling && (!m_leaving || m_left || m_fault)) {
    m_fault = std::move(fault);
  }
}

}  // namespace proctor
