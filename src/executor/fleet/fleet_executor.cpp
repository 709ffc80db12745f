#include "executor/fleet/fleet_executor.hpp"

#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <utility>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "executor/fleet/routing.hpp"

namespace proctor {

// Adds the cluster's name to the place of a member's worker.
class FleetExecutor::MemberWorker final : public Worker {
 public:
  MemberWorker(std::unique_ptr<Worker> worker, const std::string& cluster)
      : m_worker(std::move(worker)), m_cluster(cluster) {}

  const std::vector<Gpu>& gpus() const override { return m_worker->gpus(); }
  std::vector<int> gpu_indices() const override { return m_worker->gpu_indices(); }
  std::string place() const override { return place_in(m_worker->place(), m_cluster); }
  std::string run(const Assignment& assignment) override { return m_worker->run(assignment); }
  void announce_next(const std::optional<Assignment>& assignment) override {
    m_worker->announce_next(assignment);
  }
  void cancel() override { m_worker->cancel(); }

  // Gives "hpc job 12 on n1". This machine has no place of its own, and gets one like "lab on desk".
  static std::string place_in(const std::string& place, const std::string& cluster) {
    return cluster + " " + (place.empty() ? "on " + host_name() : place);
  }

 private:
  static std::string host_name() {
    utsname system{};
    ::uname(&system);
    return system.nodename;
  }

  std::unique_ptr<Worker> m_worker;
  const std::string& m_cluster;
};

FleetExecutor::FleetExecutor(const Plan& plan, std::vector<FleetMember> members, Router planned,
                             std::string folder, Clock& clock)
    : m_plan(plan),
      m_planned(std::move(planned)),
      m_folder(std::move(folder)),
      m_clock(clock),
      m_pool_of(plan.stages.size()) {
  for (FleetMember& member : members) {
    m_clusters.push_back(member.cluster);
    if (member.executor) {
      m_members.push_back({std::move(member.cluster), std::move(*member.executor)});
    } else {
      const std::string& reason = m_failures[member.cluster.name] = member.executor.error().message;
      m_due.emplace_back(ExecutorNotice{fmt::format("{} cannot be used: {}", member.cluster.name, reason)});
    }
  }
  std::map<const StageDefinition*, Route> routes;
  for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
    const StageDefinition* definition = plan.stages[stage].definition;
    if (!routes.contains(definition)) {
      routes[definition] = route_of(*definition);
    }
    add_stage(stage, routes[definition]);
  }
}

Route FleetExecutor::route_of(const StageDefinition& stage) const {
  Route planned = m_planned(stage);
  if (planned.refusal) {
    return planned;
  }
  std::vector<ClusterSpec> clusters = m_clusters;
  std::erase_if(clusters, [&](const ClusterSpec& cluster) {
    return std::ranges::count(planned.clusters, cluster.name) == 0;
  });
  return route_among(
      clusters, m_plan.catalog->config.project.gpu_types, stage, [&](const ClusterSpec& cluster) {
        const auto member = std::ranges::find_if(
            m_members, [&](const Member& one) { return one.cluster.name == cluster.name; });
        return member == m_members.end() ? m_failures.at(cluster.name) : member->executor->shortfall(stage);
      });
}

// A stage that only this machine can run has no pool, and runs as it would under the local executor.
void FleetExecutor::add_stage(size_t stage, const Route& route) {
  Pool pool{.title = m_plan.stages[stage].name};
  for (size_t member = 0; member < m_members.size(); ++member) {
    if (std::ranges::count(route.clusters, m_members[member].cluster.name) > 0) {
      pool.choices.push_back({member});
      m_pool_of[stage] = m_pool_of[stage] ? m_pool_of[stage] : m_members[member].executor->pool_of(stage);
    }
  }
  if (const auto id = m_pool_of[stage]; id && !m_pools.emplace(*id, std::move(pool)).second) {
    m_pools.at(*id).title = m_plan.stages[stage].definition->name;
  }
}

std::optional<std::string> FleetExecutor::shortfall(const StageDefinition& stage) const {
  return route_of(stage).refusal;
}

void FleetExecutor::start(const RunRecord& record, const std::string& log_folder) {
  for (const Member& member : m_members) {
    member.executor->start(record, log_folder);
  }
}

Result<> FleetExecutor::stop() {
  // Each cluster first dismisses its idle hosts, so that they need not wait for one that is slow to stop.
  for (const Member& member : m_members) {
    (void)member.executor->wait(Seconds(0));
  }
  std::vector<std::string> problems;
  for (const Member& member : m_members) {
    if (const auto stopped = member.executor->stop(); !stopped) {
      problems.push_back(member.cluster.name + ": " + stopped.error().message);
    }
  }
  return problems.empty() ? Result<>{} : fail(ErrorKind::unavailable, join(problems, "; "));
}

std::vector<std::string> FleetExecutor::check_copies() {
  std::vector<std::string> added;
  for (const Member& member : m_members) {
    const std::vector<std::string> paths = member.executor->check_copies();
    added.insert(added.end(), paths.begin(), paths.end());
  }
  return added;
}

void FleetExecutor::remove_files() {
  for (const Member& member : m_members) {
    member.executor->remove_files();
  }
}

Host FleetExecutor::fleet_host(size_t member, Host host) const {
  host.id = fleet_id(member, host.id);
  host.place = MemberWorker::place_in(host.place, m_members[member].cluster.name);
  return host;
}

std::vector<Host> FleetExecutor::initial_hosts() const {
  std::vector<Host> hosts;
  for (size_t member = 0; member < m_members.size(); ++member) {
    for (Host& host : m_members[member].executor->initial_hosts()) {
      hosts.push_back(fleet_host(member, std::move(host)));
    }
  }
  return hosts;
}

std::optional<std::string> FleetExecutor::reason_to_spill(PoolId pool, Choice& choice) {
  const Member& member = m_members[choice.member];
  const HostSupply supply = member.executor->host_supply(pool);
  if (supply == HostSupply::enough) {
    choice.waiting_since.reset();
    return std::nullopt;
  }
  choice.waiting_since = choice.waiting_since.value_or(m_clock.now());
  if (supply == HostSupply::down) {
    return "does not answer";
  }
  return m_clock.now() - *choice.waiting_since >= member.cluster.spill_after
             ? std::optional<std::string>("is full")
             : std::nullopt;
}

// A member that is not asked withdraws the jobs that have not started. So when an earlier cluster has hosts
// again, the later ones keep only those that are at work.
Result<> FleetExecutor::request_hosts(PoolId pool, const Backlog& backlog) {
  Pool& state = m_pools.at(pool);
  if (std::exchange(state.last_round, m_round) + 1 < m_round) {
    std::ranges::for_each(state.choices, [](Choice& choice) { choice.waiting_since.reset(); });
  }
  std::vector<std::string> failures;
  for (auto choice = state.choices.begin(); choice != state.choices.end(); ++choice) {
    const Member& member = m_members[choice->member];
    const auto requested = member.executor->request_hosts(pool, backlog);
    if (!requested) {
      failures.push_back(member.cluster.name + ": " + requested.error().message);
    }
    const auto reason = requested ? reason_to_spill(pool, *choice) : "cannot run it";
    if (!reason) {
      break;
    }
    if (const auto next = choice + 1;
        next != state.choices.end() && !std::exchange(choice->has_spilled, true)) {
      m_due.emplace_back(
          ExecutorNotice{fmt::format("{}: {} {}, so {} is asked too", state.title, member.cluster.name,
                                     *reason, m_members[next->member].cluster.name)});
    }
  }
  return failures.size() < state.choices.size() ? Result<>{}
                                                : fail(ErrorKind::unavailable, join(failures, "; "));
}

// A test that has lost its worker as often as one cluster allows gets one attempt more, on the next.
int FleetExecutor::lost_worker_retries() const {
  int most = 0;
  for (const Member& member : m_members) {
    most = std::max(most, member.executor->lost_worker_retries());
  }
  return most + (std::ranges::any_of(m_pools, [](const auto& pool) { return pool.second.choices.size() > 1; })
                     ? 1
                     : 0);
}

tl::expected<std::unique_ptr<Worker>, Refusal> FleetExecutor::start_worker(const WorkerRequest& request) {
  const Member& member = m_members[request.host % m_members.size()];
  WorkerRequest own = request;
  own.host /= m_members.size();
  return member.executor->start_worker(own).map(
      [&](std::unique_ptr<Worker>&& worker) -> std::unique_ptr<Worker> {
        return std::make_unique<MemberWorker>(std::move(worker), member.cluster.name);
      });
}

std::unique_ptr<Worker> FleetExecutor::adopt(WorkerId id, TestRef test, size_t part) {
  for (const Member& member : m_members) {
    if (auto worker = member.executor->adopt(id, test, part)) {
      return std::make_unique<MemberWorker>(std::move(worker), member.cluster.name);
    }
  }
  return nullptr;
}

void FleetExecutor::devices_retired(const DevicesRetired& retired) {
  m_members[retired.host % m_members.size()].executor->devices_retired(
      {retired.host / m_members.size(), retired.devices, retired.reason});
}

void FleetExecutor::collect(size_t member, Seconds longest, std::vector<Update>& updates) {
  const std::string prefix = m_members[member].cluster.name + ": ";
  Executor& source = *m_members[member].executor;
  for (Update& update : source.wait(longest)) {
    std::visit(Overloaded{
                   [&](HostAdded& added) { added.host = fleet_host(member, std::move(added.host)); },
                   [&](HostRemoved& removed) { removed.host = fleet_id(member, removed.host); },
                   [&](DevicesRetired& retired) { retired.host = fleet_id(member, retired.host); },
                   [&](ExecutorNotice& notice) { notice.text.insert(0, prefix); },
                   [&](WorkerLost& lost) {
                     lost.reason.insert(0, prefix);
                     // A cluster that is down sees no point in another attempt, but another cluster may be
                     // up.
                     lost.retry = lost.retry || source.host_supply(0) == HostSupply::down;
                   },
                   [](auto& /*unchanged*/) {},
               },
               update);
    updates.push_back(std::move(update));
  }
}

// A member dismisses the hosts for which the latest dispatch had no use, so each is asked once in a call.
// This machine comes last and does the waiting, because the end of one of its tests wakes it at once.
std::vector<Update> FleetExecutor::wait(Seconds longest) {
  ++m_round;
  std::vector<Update> updates = std::exchange(m_due, {});
  std::optional<size_t> local;
  for (size_t member = 0; member < m_members.size(); ++member) {
    if (m_members[member].cluster.kind == ClusterKind::local) {
      local = member;
    } else {
      collect(member, Seconds(0), updates);
    }
  }
  const Seconds wanted = std::clamp((m_clock.now() - m_last_update) / 20, Seconds(0.001), Seconds(0.02));
  const Seconds pause = updates.empty() ? std::clamp(longest, Seconds(0), wanted) : Seconds(0);
  if (local) {
    collect(*local, pause, updates);
  } else if (pause > Seconds(0)) {
    m_clock.sleep(pause);
  }
  if (!updates.empty()) {
    m_last_update = m_clock.now();
  }
  return updates;
}

}  // namespace proctor
