#include "schedule/packer.hpp"

#include <algorithm>
#include <tuple>

namespace proctor {
namespace {

// How far down a lane to look for a unit that fits a gap. The limit keeps a choice cheap in a long queue.
constexpr size_t k_backfill_depth = 256;
// A unit may overrun a reservation by this share of its own length. Estimates are never exact, and so short a
// delay costs less than leaving the GPU idle.
constexpr double k_overrun_allowed = 0.02;
// A unit that is past its estimate is expected to go on for this share of the time by which it is overdue.
constexpr double k_overdue_share = 0.25;

}  // namespace

Packer::Packer(std::vector<Lane> lanes, std::vector<QueuedUnit> entries)
    : m_lanes(std::move(lanes)), m_entries(std::move(entries)), m_waiting(m_lanes.size()) {}

void Packer::add_host(HostCapacity capacity) {
  HostState& host = m_hosts[capacity.id];
  host.capacity = std::move(capacity);
}

size_t Packer::add_lane(Lane lane, size_t like) {
  m_lanes.push_back(std::move(lane));
  m_waiting.emplace_back();
  for (auto& [id, host] : m_hosts) {
    host.capacity.fits.push_back(host.capacity.fits[like]);
  }
  return m_lanes.size() - 1;
}

void Packer::remove_host(HostId host) {
  m_hosts.erase(host);
}

void Packer::withhold(HostId host, const Devices& devices) {
  m_hosts.at(host).withheld |= devices;
}

void Packer::release_withheld() {
  for (auto& [id, host] : m_hosts) {
    host.withheld.reset();
  }
}

std::vector<size_t> Packer::ready_lanes() const {
  std::vector<size_t> lanes;
  for (size_t lane = 0; lane < m_lanes.size(); ++lane) {
    const auto& group = m_lanes[lane].serial_group;
    if (!m_waiting[lane].empty() && !(group && m_busy_groups.contains(*group)) &&
        std::ranges::none_of(m_lanes[lane].waits_for,
                             [&](const std::string& lock) { return m_held_locks.contains(lock); })) {
      lanes.push_back(lane);
    }
  }
  std::ranges::sort(lanes, {}, [&](size_t lane) { return *m_waiting[lane].begin(); });
  return lanes;
}

size_t Packer::slots_taken(const HostState& host, size_t lane) const {
  return m_lanes[lane].alone ? host.capacity.slots
                             : std::min(m_lanes[lane].slots, std::max<size_t>(host.capacity.cpu_slots, 1));
}

bool Packer::has_slots_for(const HostState& host, size_t lane) const {
  const size_t wanted = slots_taken(host, lane);
  return wanted <= host.capacity.slots - host.load.slots &&
         (host.fit(lane).width > 0 || m_lanes[lane].alone ||
          host.load.cpu_slots + wanted <= host.capacity.cpu_slots);
}

// The lanes that the host serves and has a free slot for. Only free GPUs may be missing.
std::vector<size_t> Packer::ready_lanes_on(const HostState& host) const {
  if (host.load.slots >= host.capacity.slots) {
    return {};
  }
  auto lanes = ready_lanes();
  std::erase_if(lanes, [&](size_t lane) { return !host.capacity.fits[lane] || !has_slots_for(host, lane); });
  return lanes;
}

bool Packer::has_host_for(size_t lane, const std::map<HostId, Devices>& excluded) const {
  return std::ranges::any_of(m_hosts, [&](const auto& item) {
    const auto& fit = item.second.capacity.fits[lane];
    const auto without = excluded.find(item.first);
    return fit && (without == excluded.end() ? fit->suitable : fit->suitable & ~without->second).count() >=
                      fit->width;
  });
}

size_t Packer::most_at_once(size_t lane) const {
  size_t count = 0;
  for (const auto& [id, host] : m_hosts) {
    if (const auto& fit = host.capacity.fits[lane]) {
      count += std::min(host.capacity.slots,
                        fit->width == 0 ? host.capacity.cpu_slots : fit->suitable.count() / fit->width);
    }
  }
  return count;
}

// Prefers the GPUs that the fewest waiting units can use, so that an any-GPU test does not take the only
// H100.
Devices Packer::least_wanted(const HostState& host, const Devices& from, size_t count) const {
  if (count == 0 || from.count() == count) {
    return count == 0 ? Devices() : from;
  }
  std::vector<std::pair<size_t, size_t>> by_demand;
  for (size_t device = 0; device < host.capacity.gpus; ++device) {
    if (from[device]) {
      size_t demand = 0;
      for (size_t lane = 0; lane < m_lanes.size(); ++lane) {
        demand += host.capacity.fits[lane] && host.fit(lane).suitable[device] ? m_waiting[lane].size() : 0;
      }
      by_demand.emplace_back(demand, device);
    }
  }
  std::ranges::sort(by_demand);
  Devices chosen;
  for (size_t i = 0; i < count; ++i) {
    chosen.set(by_demand[i].second);
  }
  return chosen;
}

std::optional<Packer::Reservation> Packer::reserve(const HostState& host, size_t lane, Seconds now) const {
  const Fit& fit = host.fit(lane);
  std::vector<std::pair<Seconds, size_t>> releases;
  for (const Running& running : host.load.running) {
    const Seconds expected = running.since + unit(running.placement.unit).estimate;
    const Seconds end = expected >= now ? expected : now + (now - expected) * k_overdue_share;
    releases.emplace_back(end, (running.placement.devices & fit.suitable).count());
  }
  std::ranges::sort(releases);
  const Devices idle = host.idle(lane);
  size_t released = 0;
  for (const auto& [end, count] : releases) {
    released += count;
    if (released + idle.count() >= fit.width) {
      return Reservation{least_wanted(host, idle, fit.width - std::min(released, fit.width)), end};
    }
  }
  return std::nullopt;
}

std::optional<Placement> Packer::backfill(const HostState& host, size_t lane, const Reservation& reservation,
                                          Seconds now) const {
  const size_t width = host.fit(lane).width;
  const Devices idle = host.idle(lane);
  if (const Devices spare = idle & ~reservation.devices; spare.count() >= width) {
    return Placement{*m_waiting[lane].begin(), host.capacity.id, least_wanted(host, spare, width)};
  }
  size_t looked_at = 0;
  for (const UnitId id : m_waiting[lane]) {
    if (idle.count() < width || ++looked_at > k_backfill_depth) {
      break;
    }
    if (now + unit(id).estimate * (1 - k_overrun_allowed) <= reservation.until) {
      return Placement{id, host.capacity.id, least_wanted(host, idle, width)};
    }
  }
  return std::nullopt;
}

std::optional<Placement> Packer::choose_on(const HostState& host, Seconds now) const {
  std::optional<Reservation> reservation;
  std::optional<Placement> best;
  for (const size_t lane : ready_lanes_on(host)) {
    const size_t width = host.fit(lane).width;
    if (reservation) {
      const auto placement = backfill(host, lane, *reservation, now);
      best = placement && (!best || placement->unit < best->unit) ? placement : best;
    } else if (const Devices idle = host.idle(lane); idle.count() >= width) {
      return Placement{*m_waiting[lane].begin(), host.capacity.id, least_wanted(host, idle, width)};
    } else {
      reservation = reserve(host, lane, now);
    }
  }
  return best;
}

std::optional<Placement> Packer::choose(Seconds now) const {
  for (const auto& [id, host] : m_hosts) {
    if (const auto placement = choose_on(host, now)) {
      return placement;
    }
  }
  return std::nullopt;
}

bool Packer::may_take_over(const Placement& running, UnitId next, Seconds now) {
  const size_t lane = unit(next).lane;
  HostState* host = host_of(running);
  if (host == nullptr || !host->capacity.fits[lane] ||
      (running.devices & host->fit(lane).suitable).count() != host->fit(lane).width) {
    return false;
  }
  // Simulates what would start on this host if `running` ended now, until a unit of this lane takes its
  // place.
  const auto saved = std::tuple(host->load, m_busy_groups, m_held_locks);
  std::vector<UnitId> played;
  vacate(running);
  std::optional<Placement> chosen;
  while ((chosen = choose_on(*host, now)) && unit(chosen->unit).lane != lane &&
         (chosen->devices & running.devices).none()) {
    played.push_back(chosen->unit);
    dequeue(chosen->unit);
    occupy(*chosen, now);
  }
  bool allowed = chosen && unit(chosen->unit).lane == lane;
  if (allowed && unit(next).estimate > unit(chosen->unit).estimate) {
    // A unit that is longer than the chosen one must not hold up an earlier unit that needs more GPUs.
    allowed = std::ranges::none_of(ready_lanes_on(*host), [&](size_t other) {
      return host->fit(other).width > host->fit(lane).width &&
             (host->fit(other).suitable & running.devices).any() && *m_waiting[other].begin() < chosen->unit;
    });
  }
  std::ranges::for_each(played, [&](UnitId id) { enqueue(id); });
  std::tie(host->load, m_busy_groups, m_held_locks) = saved;
  return allowed;
}

Packer::HostState* Packer::host_of(const Placement& placement) {
  const auto found = placement.host ? m_hosts.find(*placement.host) : m_hosts.end();
  return found == m_hosts.end() ? nullptr : &found->second;
}

void Packer::occupy(const Placement& placement, Seconds now) {
  const size_t lane = unit(placement.unit).lane;
  if (const auto& group = m_lanes[lane].serial_group) {
    m_busy_groups.insert(*group);
  }
  m_held_locks.insert(m_lanes[lane].takes.begin(), m_lanes[lane].takes.end());
  if (HostState* host = host_of(placement)) {
    host->load.running.push_back({placement, now});
    host->load.busy |= placement.devices;
    host->load.slots += slots_taken(*host, lane);
    host->load.cpu_slots += placement.devices.none() ? slots_taken(*host, lane) : 0;
  }
}

void Packer::vacate(const Placement& placement) {
  const size_t lane = unit(placement.unit).lane;
  if (const auto& group = m_lanes[lane].serial_group) {
    m_busy_groups.erase(m_busy_groups.find(*group));
  }
  for (const std::string& lock : m_lanes[lane].takes) {
    m_held_locks.erase(m_held_locks.find(lock));
  }
  if (HostState* host = host_of(placement)) {
    host->load.running.erase(std::ranges::find(host->load.running, placement, &Running::placement));
    host->load.busy &= ~placement.devices;
    host->load.slots -= slots_taken(*host, lane);
    host->load.cpu_slots -= placement.devices.none() ? slots_taken(*host, lane) : 0;
  }
}

}  // namespace proctor
