#pragma once

#include <deque>
#include <future>
#include <optional>
#include <set>
#include <string>

#include "executor/cluster/job.hpp"

namespace proctor {

// Submits a run's jobs, follows all of them with one listing of the batch system, and cancels them.
class JobTracker {
 public:
  struct Tracked {
    ClusterJob job;
    std::future<Submission> submission;  // valid until the batch system has answered it
    bool listed = false;  // a listing that was requested after the submission has succeeded or failed
    std::string pending_reason;
    Seconds pending_since{};
  };

  JobTracker(const Plan& plan, const ClusterConfig& config, const Cluster& cluster)
      : m_plan(plan), m_config(config), m_cluster(cluster) {}

  // In the order of their creation. A job that was refused is kept too, as ended with its fault.
  std::deque<Tracked>& jobs() { return m_jobs; }
  void submit(ClusterJob job, JobRequest request);
  void add_recovered(ClusterJob job) { m_jobs.push_back({std::move(job)}); }
  size_t unanswered_submissions() const { return m_unanswered; }

  // Reads the journals and the batch system's answers, and asks it again when that is due. Does not wait.
  void poll(std::vector<Update>& updates);
  // False if the latest listing has failed.
  bool is_reachable() const { return !m_unreachable_since; }
  // True if the batch system has answered before, does not answer now, and is still worth waiting for.
  bool is_in_outage() const;
  // Waits until no job of the run is left in the queue. If some may be, the error names them.
  Result<> cancel_all();

 private:
  struct Listing {
    std::future<Result<std::vector<JobStatus>>> answer;
    Seconds asked{};
    size_t job_count = 0;  // later jobs were submitted after it was requested
  };

  const ClusterConfig& config() const { return m_config; }
  void take_submission(Tracked& tracked);
  void take_listing(Listing listing, std::vector<Update>& updates);
  void apply_statuses(const std::vector<JobStatus>& statuses, const Listing& listing,
                      std::vector<Update>& updates);
  void note_pending(Tracked& tracked, const JobStatus& status, std::vector<Update>& updates);
  void note_outage(const Error& error, const Listing& listing, std::vector<Update>& updates);
  std::set<std::string> live_ids(const std::vector<JobStatus>& statuses) const;
  void cancel_stopping_jobs();
  void list_if_due();

  const Plan& m_plan;
  const ClusterConfig& m_config;
  const Cluster& m_cluster;
  std::deque<Tracked> m_jobs;
  size_t m_unanswered = 0;
  std::optional<Listing> m_listing;
  std::optional<Seconds> m_last_listing;
  std::future<Result<>> m_cancellation;
  std::optional<Seconds> m_last_cancel;
  std::optional<Seconds> m_unreachable_since;
  bool m_has_answered = false;
  std::set<std::string> m_maybe_live;     // ids whose end the batch system has not reported
  std::set<std::string> m_untracked_ids;  // ids that the batch system lists as live, but `jobs()` does not
};

}  // namespace proctor
