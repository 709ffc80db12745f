#pragma once

#include <map>
#include <memory>

#include "executor/common/executor_type.hpp"

namespace proctor {

// Lets the executor of this machine, which has one host, take tests of the pools that it is asked about. To
// such a pool it is a cluster that is full for as long as tests are waiting.
class LocalMember final : public Executor {
 public:
  LocalMember(const Plan& plan, std::unique_ptr<Executor> machine);

  void start(const RunRecord& record, const std::string& log_folder) override {
    m_machine->start(record, log_folder);
  }
  Result<> stop() override { return m_machine->stop(); }
  void remove_files() override { m_machine->remove_files(); }

  std::vector<Host> initial_hosts() const override { return {m_host}; }
  Result<> request_hosts(PoolId pool, const Backlog& backlog) override;
  HostSupply host_supply(PoolId /*pool*/) const override { return HostSupply::waiting; }
  std::optional<std::string> shortfall(const StageDefinition& stage) const override {
    return m_machine->shortfall(stage);
  }
  int lost_worker_retries() const override { return m_machine->lost_worker_retries(); }

  tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) override;
  void devices_retired(const DevicesRetired& retired) override;
  std::vector<Update> wait(Seconds longest) override;

 private:
  Result<> check_gpus_left(const StageDefinition& stage) const;

  const Plan& m_plan;
  std::unique_ptr<Executor> m_machine;
  Host m_host;
  bool m_host_has_changed = false;
  std::map<PoolId, const StageDefinition*> m_stage_of;
  Devices m_retired;
  Devices m_unusable;       // in the latest dispatch
  std::string m_last_loss;  // why one of those cannot be used
};

}  // namespace proctor
