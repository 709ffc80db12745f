// The part of the Scheduler that gets workers for waiting units, and gives up on those that can get none.

#include <algorithm>

#include "record/rules.hpp"
#include "schedule/scheduler.hpp"

namespace proctor {

void Scheduler::start_what_fits(Seconds now) {
  m_unusable.clear();
  m_was_refused = false;
  m_queue.packer().release_withheld();
  withhold_gpus_on_trial();
  // A unit that waits a moment for its GPUs keeps a later one from taking the last slot. Otherwise the order
  // of tests would depend on how quickly nvidia-smi answers.
  std::optional<UnitId> delayed;
  while (const auto placement = m_queue.packer().choose(now)) {
    if (delayed && *delayed < placement->unit && has_one_slot_left(*placement->host)) {
      break;
    }
    if (!try_start(*placement, now)) {
      delayed = delayed.value_or(placement->unit);
    } else if (delayed == placement->unit) {
      delayed.reset();
    }
  }
}

bool Scheduler::has_one_slot_left(HostId host) const {
  const auto found = m_workers_by_host.find(host);
  return (found == m_workers_by_host.end() ? 0 : found->second.size()) + 1 >= m_queue.host(host).host.slots;
}

bool Scheduler::try_start(const Placement& placement, Seconds now) {
  const UnitId unit = placement.unit;
  const TestRef test = m_queue.test_of(unit);
  auto worker = m_executor.start_worker(
      {m_next_worker, test, *placement.host, placement.devices,
       placement.shared_mib > 0 ? std::optional(placement.shared_mib) : std::nullopt});
  if (!worker) {
    note_refusal(placement, worker.error());
    return worker.error().kind != Refusal::Kind::devices_busy || !worker.error().reason.empty();
  }
  // In a pool, it is known only now which GPU the test gets.
  const auto& waiver = planned(test).waiver_on(deciding_gpu((*worker)->gpus()));
  if (is_skip(waiver) && planned(test).is_split_by_suite() && !rule_of(unit).is_fixture &&
      !m_units.at(unit).is_cross_check) {
    m_tests.at(unit.entry).waiver = waiver;
    close_without_worker(unit, {.outcome = Outcome::waived, .reason = waiver->reason}, now);
  } else if (is_skip(waiver) && unit.part == 0 && m_tests.at(unit.entry).attempts_started == 0) {
    m_queue.dequeue(unit);
    m_units.erase(unit);
    m_tests.erase(unit.entry);
    m_flow.finish_test(test, {Outcome::waived, waiver->reason, waiver});
  } else {
    open_slot(std::move(*worker), placement, now);
  }
  return true;
}

void Scheduler::open_slot(std::unique_ptr<Worker> worker, const Placement& placement, Seconds now) {
  const WorkerId id = m_next_worker++;
  Slot& slot = m_slots[id] = {.id = id, .worker = std::move(worker), .placement = placement};
  if (placement.host) {
    m_workers_by_host[*placement.host].insert(id);
  }
  assign(placement.unit);
  m_queue.packer().occupy(placement, now);
  begin_attempt(slot, now);
}

void Scheduler::note_refusal(const Placement& placement, const Refusal& refusal) {
  switch (refusal.kind) {
    case Refusal::Kind::devices_busy:
      if (!refusal.reason.empty() && m_noticed.insert(refusal.reason).second) {
        m_ledger.emit(Notice{refusal.reason});
      }
      m_was_refused = true;
      m_queue.packer().withhold(*placement.host, refusal.busy);
      if (refusal.unusable.any()) {
        m_unusable[*placement.host] |= refusal.unusable;
        m_unusable_reason = refusal.reason;
      }
      break;
    case Refusal::Kind::host_gone:
      m_queue.remove_host(*placement.host);
      break;
    case Refusal::Kind::cannot_run:
      refuse(placement.unit, refusal.reason);
      break;
  }
}

// Returns true if it gave up on some tests, which may let other stages start.
bool Scheduler::request_hosts() {
  std::vector<std::pair<PoolId, std::vector<size_t>>> pools;  // in the order of their first units
  std::map<PoolId, size_t> positions;
  for (const size_t lane : m_queue.packer().ready_lanes()) {
    if (const auto pool = m_queue.pool_of_lane(lane)) {
      const auto [position, is_new] = positions.emplace(*pool, pools.size());
      (is_new ? pools.emplace_back(*pool, std::vector<size_t>{}) : pools[position->second])
          .second.push_back(lane);
    }
  }
  bool gave_up = false;
  for (const auto& waiting : pools) {
    const auto backlog = [&] {
      std::vector<TestRef> tests;
      for (const UnitId unit : m_queue.backlog(waiting.second)) {
        tests.insert(tests.end(), static_cast<size_t>(m_units.at(unit).to_start), m_queue.test_of(unit));
      }
      return tests;
    };
    if (const auto requested = m_executor.request_hosts(waiting.first, backlog); !requested) {
      for (const size_t lane : waiting.second) {
        refuse_lane(lane, requested.error().message);
      }
      gave_up = true;
    }
  }
  return gave_up;
}

// When nothing is running, a test that needs an unusable GPU would wait for ever. Returns true if there was
// one.
bool Scheduler::give_up_on_unusable_devices() {
  if (!m_slots.empty() || m_unusable.empty()) {
    return false;
  }
  bool gave_up = false;
  for (const size_t lane : m_queue.packer().ready_lanes()) {
    if (!m_queue.pool_of_lane(lane) && !m_queue.is_restricted(lane) &&
        !m_queue.packer().has_host_for(lane, m_unusable)) {
      refuse_lane(lane, m_unusable_reason);
      gave_up = true;
    }
  }
  return gave_up;
}

void Scheduler::refuse(UnitId unit, const std::string& reason) {
  m_units.at(unit).obstacle = Obstacle{reason, true};
  settle(unit);
}

void Scheduler::refuse_lane(size_t lane, const std::string& reason) {
  for (const auto& waiting = m_queue.packer().waiting(lane); !waiting.empty();) {
    refuse(*waiting.begin(), reason);
  }
}

}  // namespace proctor
