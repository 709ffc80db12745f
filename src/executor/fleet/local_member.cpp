#include "executor/fleet/local_member.hpp"

#include <utility>

#include "plan/hardware.hpp"

namespace proctor {

LocalMember::LocalMember(const Plan& plan, std::unique_ptr<Executor> machine)
    : m_plan(plan), m_machine(std::move(machine)), m_host(m_machine->initial_hosts().front()) {}

// The scheduler never gives up on a pool by itself, so a pool must hear when this machine is of no more use.
Result<> LocalMember::check_gpus_left(const StageDefinition& stage) const {
  const Devices lost = m_retired | m_unusable;
  int left = 0;
  for (size_t i = 0; i < m_host.gpus.size(); ++i) {
    left += !lost[i] && suits(m_host.gpus[i], stage) ? 1 : 0;
  }
  if (left * stage.nodes < stage.gpus || (stage.nodes > 1 && stage.gpus > 0 && lost.any())) {
    return fail(ErrorKind::unavailable, "too few GPUs are left for it (" + m_last_loss + ")");
  }
  return {};
}

Result<> LocalMember::request_hosts(PoolId pool, const Backlog& backlog) {
  if (m_host.helps.insert(pool).second) {
    m_stage_of[pool] = m_plan.stages[backlog().front().stage].definition;
    m_host_has_changed = true;
  }
  return check_gpus_left(*m_stage_of.at(pool));
}

tl::expected<std::unique_ptr<Worker>, Refusal> LocalMember::start_worker(const WorkerRequest& request) {
  auto worker = m_machine->start_worker(request);
  if (!worker && worker.error().unusable.any()) {
    m_unusable |= worker.error().unusable;
    m_last_loss = worker.error().reason;
  }
  return worker;
}

void LocalMember::devices_retired(const DevicesRetired& retired) {
  m_retired |= retired.devices;
  m_last_loss = retired.reason;
  m_machine->devices_retired(retired);
}

std::vector<Update> LocalMember::wait(Seconds longest) {
  m_unusable.reset();
  std::vector<Update> updates = m_machine->wait(m_host_has_changed ? Seconds(0) : longest);
  for (const Update& update : updates) {
    if (const auto* retired = std::get_if<DevicesRetired>(&update)) {
      m_retired |= retired->devices;
      m_last_loss = retired->reason;
    }
  }
  if (std::exchange(m_host_has_changed, false)) {
    updates.emplace_back(HostAdded{m_host});
  }
  return updates;
}

}  // namespace proctor
