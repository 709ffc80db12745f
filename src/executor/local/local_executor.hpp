#pragma once

#include <list>
#include <set>

#include "agent/agent_process.hpp"
#include "executor/local/gpu_pool.hpp"
#include "executor/common/request_builder.hpp"
#include "schedule/executor.hpp"

namespace proctor {

// Runs tests on this machine. Each worker borrows an agent, which is the running binary started again.
class LocalAllocator final : public Allocator {
 public:
  // `first` is an agent that was started early, so that it is ready for the first test.
  LocalAllocator(const Plan& plan, Inventory inventory, Workspace workspace, Result<AgentProcess> first);
  ~LocalAllocator() override;

  const std::vector<Gpu>& gpus() const override { return m_pool.gpus(); }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> grant(const GrantRequest& request) override;
  std::vector<Report> wait(Seconds longest) override;

 private:
  struct PooledAgent : AgentProcess {
    std::optional<WorkerId> worker;
    Devices devices;
  };
  class LocalWorker;

  Result<PooledAgent*> idle_agent();
  void read_reports(PooledAgent& agent, std::vector<Report>& reports);
  std::string bury(PooledAgent& agent);

  Placement placement(const StageDefinition& stage, const GpuPool::Claim& claim) const;

  const Plan& m_plan;
  std::string m_shared_folder;
  GpuPool m_pool;
  JobMaker m_jobs;
  std::list<PooledAgent> m_agents;
  std::set<pid_t> m_spared;  // the living agents, and children that this process had before
};

}  // namespace proctor
