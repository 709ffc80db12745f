#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "executor/cluster/job_tracker.hpp"
#include "executor/common/request_builder.hpp"

namespace proctor {

struct ClusterRun {
  const Plan& plan;
  std::string root;  // of the project
  std::optional<size_t> most_jobs;
  bool echo = false;
  bool high_priority = false;
  ClusterSpec cluster;
};

// Decides when to submit a job, for which stage and with which time limit. It learns from the faults of
// earlier jobs, and gives up on a stage after too many.
class Provisioner {
 public:
  Provisioner(const ClusterRun& run, const Cluster& cluster, JobTracker& tracker, RequestBuilder& requests,
              std::string log_folder);

  // Submits jobs for the pool's waiting tests. Fails once the pool has no job left and will get no more.
  Result<> request(PoolId pool, const Backlog& backlog);
  // True if, at its latest request, the pool had a job that had not started, or had no job.
  bool lacks_hosts(PoolId pool) const { return !m_pools.contains(pool) || m_pools.at(pool).lacks_hosts; }
  // Reports the fault of each job that has ended since the last call, and takes it into account.
  void account_for_faults(std::vector<Update>& updates);
  // Takes over the jobs of a controller that died, and returns the results in their journals.
  std::vector<JournaledResult> recover_jobs(std::vector<Update>& updates);

 private:
  struct StageState {
    int faults = 0;
    bool given_up = false;
    Seconds not_before{};
    Seconds shortest_limit{};
    Seconds longest_limit = Seconds::max();
    std::set<std::string> avoided_nodes;  // excluded unless that leaves no node
    std::string last_fault;
    bool has_had_job = false;  // false while every submission has been refused
    int waits = 0;             // the submissions in a row that have found the queue full
  };
  // A pool's backlog as it was lately. Listing a long one is costly, so it is done less often.
  struct Waiting {
    std::map<size_t, std::vector<TestRef>> by_stage;
    std::vector<TestRef> in_order;
    Seconds stale_at{};
  };
  struct PoolState {
    std::vector<const ClusterJob*> jobs;  // without those that have ended and are accounted for
    Waiting waiting;
    Seconds next_check{};
    std::string failure;  // why no more jobs will be submitted for it
    bool lacks_hosts = false;
  };

  const ClusterConfig& config() const { return m_run.cluster.config; }
  const StageDefinition& definition(size_t stage) const { return *m_run.plan.stages[stage].definition; }
  void note_job(const ClusterJob& job);
  bool has_room_for_a_job();
  Waiting list_waiting(const Backlog& backlog) const;
  void top_up(PoolState& pool, const Backlog& backlog);
  void submit(size_t stage, const std::vector<TestRef>& tests);
  // Returns true if the stage has only just begun to wait.
  bool wait_for_room(StageState& state);
  void learn_from(const ClusterJob& job);

  const ClusterRun& m_run;
  const Cluster& m_cluster;
  JobTracker& m_tracker;
  RequestBuilder& m_requests;
  std::string m_log_folder;
  std::vector<StageState> m_stages;
  std::map<PoolId, PoolState> m_pools;
  std::vector<const ClusterJob*> m_jobs_in_run;  // without most of those that have ended
  std::set<const ClusterJob*> m_accounted;
  std::map<std::vector<std::string>, std::set<std::string>> m_bad_nodes;  // by the preflight that they failed
  std::set<std::string> m_nodes_with_sick_gpus;
  size_t m_job_count = 0;
};

// The shards of one stage definition form a pool: any of their jobs runs any of their tests. With
// `share_work` off, each shard of a parallel stage is a pool of its own.
PoolId pool_of_stage(const ClusterRun& run, size_t stage);

// How a test of the stage runs inside a job, as `tasks` processes.
TestSite site_in_job(const Cluster& cluster, const StageDefinition& stage, const Gpu& device, int tasks);

}  // namespace proctor
