#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "executor/cluster/job.hpp"

namespace proctor {

std::string job_tag(const std::string& run_token);
// For a run whose controller died, and that will not be resumed.
Result<> cancel_abandoned_jobs(const std::string& run_token);

// A run's jobs in Slurm's hands: submits them, follows all of them with one squeue, and cancels them.
class SlurmQueue {
 public:
  // Each job's comment is the run's tag and the job's folder name, by which it is found again.
  SlurmQueue(const Plan& plan, const std::string& token) : m_plan(plan), m_tag(job_tag(token)) {}

  std::list<SlurmJob>& jobs() { return m_jobs; }
  // A job that was not submitted is kept too, as ended with its fault.
  void submit(SlurmJob job, std::vector<std::string> options, const std::vector<std::string>& command);
  // Whether Slurm has been asked since the last submission.
  bool is_up_to_date() const { return !m_submitted_lately; }
  void follow(std::vector<Report>& reports);
  // Since when Slurm, which had answered before, has not.
  std::optional<Seconds> unreachable_since() const {
    return m_has_answered ? m_unreachable_since : std::nullopt;
  }
  // Returns once no job of the run is left in the queue, or says which may be.
  Result<> clear();

 private:
  void take(const Queue& queue, Seconds asked, std::vector<Report>& reports);
  void note_pending(SlurmJob& job, const QueuedJob& seen, std::vector<Report>& reports);
  std::set<std::string> unended(const Queue& queue) const;
  void note_outage(const Error& error, std::vector<Report>& reports);
  void cancel_leavers();

  const Plan& m_plan;
  std::string m_tag;
  std::list<SlurmJob> m_jobs;
  Seconds m_last_poll{};
  Seconds m_last_cancel{};
  bool m_submitted_lately = false;
  std::optional<Seconds> m_unreachable_since;
  bool m_has_answered = false;
  std::map<std::string, std::pair<std::string, Seconds>> m_pending_reasons;  // by id, and since when
  std::set<std::string> m_unconfirmed;  // ids whose end Slurm has not reported
  std::set<std::string> m_strays;
};

}  // namespace proctor
