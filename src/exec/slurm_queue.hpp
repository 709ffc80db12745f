#pragma once

#include <list>
#include <map>
#include <set>
#include <string>

#include "exec/slurm_job.hpp"

namespace proctor {

// A run's jobs in Slurm's hands: submits them, follows all of them with one squeue, and cancels them.
class SlurmQueue {
 public:
  // Each job's comment is the run's tag and the job's folder name, by which it is found again.
  SlurmQueue(const Plan& plan, const std::string& token) : m_plan(plan), m_tag("proctor:" + token + ":") {}

  std::list<SlurmJob>& jobs() { return m_jobs; }
  // A job that was not submitted is kept too, as ended with its fault.
  void submit(SlurmJob job, std::vector<std::string> options, const std::vector<std::string>& command);
  void follow(std::vector<Report>& reports);
  // Returns once no job of the run is left in the queue, or says which may be.
  Result<> clear();

 private:
  void take(const Queue& queue, Seconds asked, std::vector<Report>& reports);
  void note_outage(const Error& error, std::vector<Report>& reports);
  void cancel_leavers();

  const Plan& m_plan;
  std::string m_tag;
  std::list<SlurmJob> m_jobs;
  Seconds m_last_poll{};
  Seconds m_last_cancel{};
  bool m_submitted_lately = false;
  std::optional<Seconds> m_unreachable_since;
  std::map<std::string, std::string> m_pending_reasons;
  std::set<std::string> m_strays;
};

}  // namespace proctor
