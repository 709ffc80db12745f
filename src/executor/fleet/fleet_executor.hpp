#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "executor/common/executor_type.hpp"

namespace proctor {

struct FleetMember {
  ClusterSpec cluster;
  // An error is the reason why the cluster can run nothing. The executors must agree on the stages' pools.
  Result<std::unique_ptr<Executor>> executor;
};

// Offers the hosts of several executors to one scheduler. A pool asks its first cluster for hosts. It asks
// the next one too if that cluster is down, has given up, or has kept it waiting for `spill_after`.
class FleetExecutor final : public Executor {
 public:
  using Router = std::function<Route(const StageDefinition&)>;

  // The members are in the order of preference. `planned` gives a stage's route as far as the settings tell,
  // which names only members. The names of the folders in which they keep their state start with `folder`.
  FleetExecutor(const Plan& plan, std::vector<FleetMember> members, Router planned, std::string folder,
                Clock& clock);

  std::string resume_folder() const override { return m_folder; }
  void start(const RunRecord& record, const std::string& log_folder) override;
  Result<> stop() override;
  std::vector<std::string> check_copies() override;
  void remove_files() override;

  std::vector<Host> initial_hosts() const override;
  std::optional<PoolId> pool_of(size_t stage) const override { return m_pool_of[stage]; }
  Result<> request_hosts(PoolId pool, const Backlog& backlog) override;
  std::optional<std::string> shortfall(const StageDefinition& stage) const override;
  int lost_worker_retries() const override;

  tl::expected<std::unique_ptr<Worker>, Refusal> start_worker(const WorkerRequest& request) override;
  std::unique_ptr<Worker> adopt(WorkerId id, TestRef test, size_t part) override;
  void devices_retired(const DevicesRetired& retired) override;
  std::vector<Update> wait(Seconds longest) override;

 private:
  struct Member {
    ClusterSpec cluster;
    std::unique_ptr<Executor> executor;
  };
  // One of the clusters that a pool may go to.
  struct Choice {
    size_t member = 0;
    std::optional<Seconds> waiting_since;
    bool has_spilled = false;
  };
  struct Pool {
    std::string title;
    std::vector<Choice> choices;
    size_t last_round = 0;  // in which it had waiting tests
  };
  class MemberWorker;

  Route route_of(const StageDefinition& stage) const;
  void add_stage(size_t stage, const Route& route);
  std::optional<std::string> reason_to_spill(PoolId pool, Choice& choice);
  HostId fleet_id(size_t member, HostId host) const { return host * m_members.size() + member; }
  Host fleet_host(size_t member, Host host) const;
  void collect(size_t member, Seconds longest, std::vector<Update>& updates);

  const Plan& m_plan;
  Router m_planned;
  std::string m_folder;
  Clock& m_clock;
  std::vector<ClusterSpec> m_clusters;            // with those that have no executor
  std::map<std::string, std::string> m_failures;  // why they have none, by name
  std::vector<Member> m_members;
  std::vector<std::optional<PoolId>> m_pool_of;
  std::map<PoolId, Pool> m_pools;
  std::vector<Update> m_due;
  size_t m_round = 0;  // counts the calls of `wait`
  Seconds m_last_update{};
};

}  // namespace proctor
