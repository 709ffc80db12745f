#pragma once

#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "process/line_file.hpp"
#include "executor/slurm/commands.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// Why a job ended before its work did. It follows from Slurm's state and the journal, never from log text.
struct JobFault {
  std::string reason;
  std::string bad_node;
  bool failed_preflight = false;
  bool hit_time_limit = false;
  bool retry_test = true;
  bool is_final = false;             // another job would be no different
  std::optional<Seconds> most_time;  // that its partition allows
};

// An attempt's result that a journal holds.
struct JournaledResult {
  Ticket ticket;
  Attempt attempt;
  std::vector<Gpu> gpus;
  std::string place;
};

// One job as the controller sees it: what it was told, what its journal says, and what Slurm says.
class SlurmJob {
 public:
  // Writes the job's folder. A preflight is its first order.
  static Result<SlurmJob> create(std::string folder, JobPlan plan, std::string store_logs,
                                 const std::optional<TestJob>& preflight);
  // Reads back the folder of a job whose controller died. `finished` gets the results in its journal; an
  // attempt that is still in flight stays with the job.
  static Result<SlurmJob> recover(std::string folder, std::string store_logs,
                                  std::vector<JournaledResult>& finished);

  std::string id;  // Slurm's; empty until it is known

  const std::string& folder() const { return m_folder; }
  const JobPlan& plan() const { return m_plan; }
  const std::vector<Gpu>& gpus() const { return m_gpus; }
  std::string place() const;
  bool started() const { return m_started.has_value(); }
  bool idle() const { return started() && !m_flight && !m_worker && !m_leaving && !m_ended; }
  bool leaving() const { return m_leaving.has_value(); }
  bool ended() const { return m_ended; }
  const std::optional<JobFault>& fault() const { return m_fault; }
  bool has_time_for(const PlannedTest& test) const;
  std::optional<Ticket> unclaimed_flight() const;
  // A result or a silence that only Slurm can explain.
  bool awaits_slurm() const { return m_held.has_value() || (m_leaving && m_worker); }
  bool should_be_cancelled() const;

  void attach(WorkerId worker) { m_worker = worker; }
  void detach() { m_worker.reset(); }
  void start_test(const TestJob& job);
  void announce(const std::optional<TestJob>& job);
  const std::string& current_log() const { return m_log; }
  void cancel_test();
  void dismiss();
  // Cancels it, and once it is gone reports this fault.
  void condemn(JobFault fault);
  // If the test in flight does not pass, this is taken to be why.
  void cast_doubt(const std::string& cause) { m_doubt = m_flight ? cause : ""; }
  // It was told to stop long ago, and has neither done so nor been removed by Slurm.
  bool is_past_waiting_for() const;
  // What it has in flight is accounted for already.
  void disown() {
    m_flight.reset();
    m_unread.clear();
    dismiss();
  }
  // It never became a job.
  void refuse(JobFault fault) {
    m_ended = true;
    m_fault = std::move(fault);
  }

  void read_journal(bool thoroughly, std::vector<Report>& reports);
  // `seen` is null when Slurm does not know the job. `asked` is when squeue was started.
  void take_state(const QueuedJob* seen, Seconds asked, std::vector<Report>& reports);
  void write_off(JobFault fault, std::vector<Report>& reports);

 private:
  SlurmJob(std::string folder, JobPlan plan, std::string store_logs);

  void order(const AgentOrder& what);
  void take_reply(AgentReply reply, std::vector<Report>& reports);
  void deliver(JobDone done, std::vector<Report>& reports);
  void end_preflight(const JobDone& done, const std::string& log);
  JobFault fault_of(const QueuedJob* seen) const;
  std::string keep_log(const std::string& log) const;

  std::string m_folder;
  JobPlan m_plan;
  std::string m_store_logs;
  LineReader m_journal;
  std::deque<AgentReply> m_unread;
  std::optional<Seconds> m_started;
  std::string m_nodes;
  std::vector<Gpu> m_gpus;
  size_t m_tests_started = 0;

  std::optional<WorkerId> m_worker;
  std::optional<Ticket> m_flight;
  std::string m_log;
  std::optional<TestJob> m_announced;
  std::optional<JobDone> m_held;
  Seconds m_held_since{};
  std::string m_doubt;
  bool m_cancelling = false;
  bool m_left = false;
  std::optional<Seconds> m_leaving;  // since when
  bool m_ended = false;
  std::optional<JobFault> m_fault;
};

}  // namespace proctor
