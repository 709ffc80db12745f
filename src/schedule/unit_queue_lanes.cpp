// The part of the UnitQueue that changes hosts and lanes during a run.

#include <algorithm>

#include "schedule/unit_queue.hpp"

namespace proctor {

const PlannedTest& UnitQueue::planned(UnitId unit) const {
  const TestRef test = test_of(unit);
  return m_plan.stages[test.stage].tests[test.test];
}

const UnitQueue::Home& UnitQueue::home_of(UnitId unit) const {
  const auto own = m_homes_of_parts.find(unit);
  return own == m_homes_of_parts.end() ? m_entries[unit.entry].home : own->second;
}

void UnitQueue::add_host(const Host& host) {
  KnownHost& known = m_hosts[host.id];
  known.host = host;
  known.removed = false;
  m_pools[host.pool].hosts.insert(host.id);
  std::vector<size_t> lanes = m_pools[host.pool].lanes;
  for (const PoolId helped : host.helps) {
    Pool& pool = m_pools[helped];
    pool.hosts.insert(host.id);
    lanes.insert(lanes.end(), pool.lanes.begin(), pool.lanes.end());
  }
  m_packer.add_host(capacity_of(known, m_requirements, lanes));
}

void UnitQueue::remove_host(HostId host) {
  if (knows(host)) {
    m_hosts.at(host).removed = true;
    m_pools.at(m_hosts.at(host).host.pool).hosts.erase(host);
    m_packer.remove_host(host);
  }
}

void UnitQueue::retire(HostId host, const Devices& devices, const std::string& explanation) {
  KnownHost& known = m_hosts.at(host);
  known.retired |= devices;
  known.retirement = explanation;
  if (!known.removed) {
    add_host(known.host);
  }
}

std::string UnitQueue::explain_lack_of_gpus(size_t lane) const {
  for (const auto& [id, known] : m_hosts) {
    if (const auto fit = fit_on({known.host}, m_requirements[lane]);
        fit && fit->suitable.count() >= fit->width && known.retired.any()) {
      return (checks_whole_node(*m_requirements[lane].stage) ? "it needs every GPU of the machine, and "
                                                             : "too few GPUs are left for it; ") +
             known.retirement;
    }
  }
  return "no GPU suits it";
}

// An attempt that is steered needs just some hosts to choose from. If it got all, each retry in a large pool
// would cost as much as the pool has hosts. The choice begins at the host that the restriction is about.
std::map<HostId, Fit> UnitQueue::fits_for(const Requirement& requirement) const {
  constexpr size_t k_hosts_to_steer_to = 32;
  const Restriction& restriction = requirement.restriction;
  const std::set<HostId>& hosts = m_pools.at(requirement.pool).hosts;
  const size_t wanted = restriction.host               ? 1
                        : restriction == Restriction{} ? hosts.size()
                                                       : k_hosts_to_steer_to;
  auto id = hosts.lower_bound(
      restriction.host.value_or(restriction.excluded.empty() ? 0 : restriction.excluded.rbegin()->first));
  std::map<HostId, Fit> fits;
  for (size_t seen = 0, usable = 0; seen < hosts.size() && usable < wanted; ++seen, ++id) {
    id = id == hosts.end() ? hosts.begin() : id;
    if (const auto fit = fit_on(m_hosts.at(*id), requirement)) {
      fits.emplace(*id, *fit);
      usable += fit->suitable.count() >= fit->width ? 1 : 0;
    }
  }
  return fits;
}

size_t UnitQueue::variant_lane(UnitId unit, const Lane& lane, const GpuDemand& demand,
                               const Restriction& restriction) {
  const Home& entry = m_entries[unit.entry].home;
  if (lane == m_packer.lane(entry.lane) && demand == entry.demand && restriction == Restriction{}) {
    return entry.lane;
  }
  const PlannedTest& test = planned(unit);
  const Requirement requirement{m_plan.stages[test_of(unit).stage].definition, &test,
                                pool_of_lane(entry.lane), demand, restriction};
  std::vector<size_t>& lanes = m_variant_lanes[{entry.lane, requirement.stage,
                                                test.device_waivers.empty() ? nullptr : &test, lane, demand}];
  const auto found = std::ranges::find_if(
      lanes, [&](size_t known) { return m_requirements[known].restriction == restriction; });
  if (found != lanes.end()) {
    return *found;
  }
  m_pools.at(requirement.pool).lanes.push_back(m_requirements.size());
  m_requirements.push_back(requirement);
  return lanes.emplace_back(m_packer.add_lane(lane, fits_for(requirement)));
}

bool UnitQueue::steer(UnitId unit, bool needs_whole_gpu, const Restriction& restriction) {
  const Home& home = home_of(unit);
  Lane lane = m_packer.lane(home.lane);
  lane.memory_mib = needs_whole_gpu ? 0 : lane.memory_mib;
  const size_t steered = variant_lane(unit, lane, home.demand, restriction);
  const bool has_host = m_packer.has_host_for(steered);
  if (has_host || restriction == Restriction{}) {
    m_packer.move(unit, steered);
  }
  return has_host;
}

}  // namespace proctor
