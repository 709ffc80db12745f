#pragma once

#include <list>
#include <map>
#include <optional>
#include <set>

#include "agent/agent_process.hpp"
#include "executor/common/executor_type.hpp"
#include "executor/common/request_builder.hpp"
#include "executor/local/gpu_pool.hpp"
#include "executor/local/socket_transport.hpp"

namespace proctor {

// Offers this machine as the one host. Each worker borrows an agent, which is the running binary started
// again.
class LocalExecutor final : public Executor {
 public:
  explicit LocalExecutor(const RunContext& context);
  ~LocalExecutor() override;

  void start(const RunRecord& record, const std::string& log_folder) override;
  std::vector<Host> initial_hosts() const override;
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) override;
  std::vector<Update> wait(Seconds longest) override;

 private:
  struct PooledAgent {
    explicit PooledAgent(AgentProcess started) : process(std::move(started)) {}

    AgentProcess process;
    SocketTransport transport{process.channel};
    std::optional<WorkerId> worker;
    Devices devices;
    bool checks_node = false;  // its test proves something only if all of the machine's GPUs are healthy
    AgentWatch watch;
  };
  class LocalWorker;

  Result<PooledAgent*> idle_agent();
  TestSite site_for(const StageDefinition& stage, const GpuPool::Claim& claim) const;
  bool is_last_to_start(TestRef test);
  void check_other_gpus(const PooledAgent& ended);
  void report_end(PooledAgent& agent, TestDone done, std::vector<Update>& updates);
  void read_updates(PooledAgent& agent, std::vector<Update>& updates);
  WorkerLost reap(PooledAgent& agent, const std::string& cause = "");

  const Plan& m_plan;
  std::string m_root;
  std::string m_exchange;  // from `start` on
  std::optional<size_t> m_jobs;
  bool m_echo;
  std::string m_probe_error;
  GpuPool m_pool;
  std::map<size_t, std::set<size_t>> m_unstarted;  // by stage, for those that check the node
  std::optional<RequestBuilder> m_requests;        // from `start` on
  std::list<PooledAgent> m_agents;
  std::set<pid_t> m_spared;  // the living agents, and the children that this process had before the run
};

}  // namespace proctor
