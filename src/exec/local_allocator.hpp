#pragma once

#include <list>
#include <set>

#include "exec/channel.hpp"
#include "exec/job_maker.hpp"
#include "run/ports.hpp"

namespace proctor {

// Runs tests on this machine. Each worker borrows an agent, which is the running binary started again.
class LocalAllocator final : public Allocator {
 public:
  LocalAllocator(const Plan& plan, Inventory inventory, Workspace workspace);
  ~LocalAllocator() override;

  const std::vector<Gpu>& gpus() const override { return m_pool.gpus(); }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> grant(WorkerId id, const Devices& devices) override;
  std::vector<Report> wait(Seconds longest) override;

 private:
  struct AgentProcess {
    pid_t pid = 0;
    Channel channel;
    std::optional<WorkerId> worker;
    Devices devices;
  };
  class LocalWorker;

  Result<AgentProcess*> idle_agent();
  void read_reports(AgentProcess& agent, std::vector<Report>& reports);
  std::string bury(AgentProcess& agent);

  GpuPool m_pool;
  JobMaker m_jobs;
  std::list<AgentProcess> m_agents;
  std::set<pid_t> m_spared;  // the living agents, and children that this process had before
};

}  // namespace proctor
