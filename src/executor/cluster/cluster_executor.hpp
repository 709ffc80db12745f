#pragma once

#include <map>
#include <set>

#include "executor/common/request_builder.hpp"
#include "executor/cluster/job_tracker.hpp"
#include "record/record.hpp"

namespace proctor {

struct SlurmRun {
  std::string token;
  std::string root;
  std::string folder;      // the run's own, on the shared file system
  std::string store_logs;  // where finished logs are kept
  std::string program;     // proctor, as the nodes see it
  bool echo = false;
  bool high_priority = false;
  std::optional<size_t> most_jobs;
};

// A job for each stage that has work. A grant is an idle job, and the shards of one definition form a pool:
// any of their jobs runs any of their tests.
class SlurmAllocator final : public Allocator {
 public:
  SlurmAllocator(const Plan& plan, SlurmRun run);

  // Takes over the jobs of a controller that died, for `adopt`.
  void recover(const RunRecord& record);
  Result<> clear_queue() { return m_queue.clear(); }

  const std::vector<Gpu>& gpus() const override { return m_no_gpus; }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  std::optional<size_t> pool_of(size_t stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> grant(const GrantRequest& request) override;
  std::unique_ptr<Worker> adopt(WorkerId id, TestRef test) override;
  std::vector<Report> wait(Seconds longest) override;

 private:
  class JobWorker;
  class FinishedWorker;
  struct StageState {
    int faults = 0;
    bool is_final = false;
    Seconds not_before{};
    Seconds least_limit{};
    Seconds most_limit = Seconds::max();
    std::set<std::string> avoided;  // nodes that it does without if it can
    std::string last_fault;
  };
  struct PoolState {
    Seconds next_look{};
    std::string hopeless;  // why, once no more jobs will be submitted for it
  };

  const ClusterConfig& config() const { return m_plan.catalog->config.cluster; }
  Placement placement(size_t stage, std::optional<int> sm, int tasks) const;
  bool is_waiting_for_slurm() const;
  void top_up(size_t pool, const std::vector<TestRef>& backlog);
  void submit(size_t stage, const std::vector<TestRef>& tests);
  void learn_from(const SlurmJob& job);
  void account_for_faults(std::vector<Report>& reports);

  const Plan& m_plan;
  SlurmRun m_run;
  JobMaker m_maker;
  SlurmQueue m_queue;
  std::vector<Gpu> m_no_gpus;
  std::vector<StageState> m_stages;
  std::map<size_t, PoolState> m_pools;
  std::set<size_t> m_wanted;  // pools with waiting tests, as of the latest dispatch
  std::set<const SlurmJob*> m_accounted;
  std::map<std::vector<std::string>, std::set<std::string>> m_bad_nodes;  // by the preflight that they failed
  size_t m_job_count = 0;
  size_t m_submitted_this_round = 0;
  std::vector<JournaledResult> m_recovered;
  std::vector<Report> m_due;
};

}  // namespace proctor
