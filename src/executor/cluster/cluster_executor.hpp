#pragma once

#include <memory>
#include <optional>
#include <set>

#include "executor/cluster/provisioner.hpp"

namespace proctor {

// Runs tests in the jobs of a batch system. Each job that has started is offered as a host, and
// is dismissed as soon as the scheduler has nothing for it.
class ClusterExecutor final : public Executor {
 public:
  ClusterExecutor(ClusterRun run, std::unique_ptr<BatchSystem> batch, std::unique_ptr<JobSpool> spool,
                  Clock& clock);

  std::string resume_folder() const override { return m_spool->folder(); }
  void start(const RunRecord& record, const std::string& log_folder) override;
  Result<> stop() override { return m_tracker.cancel_all(); }
  std::vector<std::string> check_copies() override { return m_spool->check_copies(); }
  void remove_files() override { m_spool->remove(); }

  std::vector<Host> initial_hosts() const override { return {}; }
  std::optional<PoolId> pool_of(size_t stage) const override { return pool_of_stage(m_run, stage); }
  Result<> request_hosts(PoolId pool, const Backlog& backlog) override;
  HostSupply host_supply(PoolId pool) const override;
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  int lost_worker_retries() const override { return m_run.cluster.config.retries; }

  tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) override;
  std::unique_ptr<Worker> adopt(WorkerId id, TestRef test, size_t part) override;
  void devices_retired(const DevicesRetired& retired) override;
  std::vector<Update> wait(Seconds longest) override;

 private:
  class JobWorker;
  class FinishedWorker;

  void dismiss_unneeded_jobs();
  void report_hosts(std::vector<Update>& updates);

  ClusterRun m_run;
  std::unique_ptr<BatchSystem> m_batch;
  std::unique_ptr<JobSpool> m_spool;
  Cluster m_cluster;
  JobTracker m_tracker;
  std::optional<RequestBuilder> m_requests;  // these two exist from `start` on
  std::optional<Provisioner> m_provisioner;
  std::set<HostId> m_offered;  // a host's id is its job's position in the tracker
  std::set<PoolId> m_wanted;   // the pools with waiting tests, as of the latest dispatch
  std::vector<JournaledResult> m_recovered;
  std::vector<Update> m_due;
  Seconds m_last_update{};
};

}  // namespace proctor
