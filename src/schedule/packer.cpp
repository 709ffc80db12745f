#include "schedule/packer.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

namespace proctor {
namespace {

// How far down a lane to look for a unit that fits a gap. The limit keeps a choice cheap in a long queue.
constexpr size_t k_backfill_depth = 256;
// A unit may overrun a reservation by this share of its own length. Estimates are never exact, and so short a
// delay costs less than leaving the GPU idle.
constexpr double k_overrun_allowed = 0.02;

}  // namespace

size_t first_device(const Devices& devices) {
  size_t device = 0;
  while (!devices[device]) {
    ++device;
  }
  return device;
}

bool is_worth_a_restart(Seconds other, Seconds own) {
  constexpr Seconds k_margin{120};
  return other > 2 * own + k_margin;
}

Packer::Packer(std::vector<Lane> lanes, std::vector<QueuedUnit> entries)
    : m_lanes(std::move(lanes)),
      m_entries(std::move(entries)),
      m_waiting(m_lanes.size()),
      m_servers(m_lanes.size()) {}

void Packer::enqueue(UnitId id) {
  const size_t lane = unit(id).lane;
  if (m_waiting[lane].empty()) {
    m_candidates.insert(m_servers[lane].hosts.begin(), m_servers[lane].hosts.end());
  }
  m_waiting[lane].insert(id);
}

void Packer::move(UnitId id, size_t lane) {
  QueuedUnit& moved = id.part == 0 ? m_entries[id.entry] : m_parts.at(id);
  if (m_waiting[std::exchange(moved.lane, lane)].erase(id) > 0) {
    enqueue(id);
  }
}

bool Packer::is_ready(size_t lane) const {
  const auto& group = m_lanes[lane].serial_group;
  return !m_waiting[lane].empty() && !(group && m_busy_groups.contains(*group)) &&
         std::ranges::none_of(m_lanes[lane].waits_for,
                              [&](const std::string& lock) { return m_held_locks.contains(lock); });
}

std::vector<size_t> Packer::ready_lanes() const {
  std::vector<size_t> lanes;
  for (size_t lane = 0; lane < m_lanes.size(); ++lane) {
    if (is_ready(lane)) {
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
  std::vector<size_t> lanes;
  for (const auto& [lane, fit] : host.capacity.fits) {
    if (is_ready(lane) && has_slots_for(host, lane)) {
      lanes.push_back(lane);
    }
  }
  std::ranges::sort(lanes, {}, [&](size_t lane) { return *m_waiting[lane].begin(); });
  return lanes;
}

// True if the host might get a unit without any change to what it runs, such as when a lock is given up.
bool Packer::could_take_a_unit(const HostState& host) const {
  return host.withheld.any() || std::ranges::any_of(host.capacity.fits, [&](const auto& served) {
           const auto& [lane, fit] = served;
           return !m_waiting[lane].empty() && has_slots_for(host, lane) &&
                  room_for(host, lane).count() >= fit.width;
         });
}

bool Packer::ends_in_time(UnitId id, const Reservation& reservation, Seconds now) const {
  return now + unit(id).estimate * (1 - k_overrun_allowed) <= reservation.until;
}

// The devices on which a unit of the lane delays the reserving unit in no way, however long it takes.
Devices Packer::beside(const Reservation& reservation, size_t lane) const {
  const long long memory = m_lanes[lane].memory_mib;
  return memory > 0 && memory <= reservation.spare_mib ? ~Devices() : ~reservation.devices;
}

std::optional<Placement> Packer::backfill(const HostState& host, size_t lane, const Reservation& reservation,
                                          Seconds now) const {
  const size_t width = host.fit(lane).width;
  const Devices room = room_for(host, lane);
  if (room.count() < width) {
    return std::nullopt;
  }
  if (const Devices spare = room & beside(reservation, lane); spare.count() >= width) {
    return place(host, *m_waiting[lane].begin(), spare);
  }
  size_t looked_at = 0;
  for (auto id = m_waiting[lane].begin(); id != m_waiting[lane].end() && ++looked_at <= k_backfill_depth;
       ++id) {
    if (ends_in_time(*id, reservation, now)) {
      Placement placement = place(host, *id, room);
      placement.backfilled = true;
      return placement;
    }
  }
  return std::nullopt;
}

std::optional<Placement> Packer::choose_on(const HostState& host, Seconds now) const {
  const std::vector<size_t> lanes = ready_lanes_on(host);
  const auto has_room = [&](size_t lane) { return room_for(host, lane).count() >= host.fit(lane).width; };
  if (std::ranges::none_of(lanes, has_room)) {
    return std::nullopt;
  }
  std::optional<Reservation> reservation;
  std::optional<Placement> best;
  for (const size_t lane : lanes) {
    if (best && best->unit < *m_waiting[lane].begin()) {
      break;
    }
    if (reservation) {
      const auto placement = backfill(host, lane, *reservation, now);
      best = placement && (!best || placement->unit < best->unit) ? placement : best;
    } else if (has_room(lane)) {
      return place(host, *m_waiting[lane].begin(), room_for(host, lane));
    } else {
      reservation = reserve(host, lane, now);
    }
  }
  return best;
}

std::optional<Placement> Packer::choose(Seconds now) {
  for (auto id = m_candidates.begin(); id != m_candidates.end();) {
    const HostState& host = m_hosts.at(*id);
    if (const auto placement = choose_on(host, now)) {
      return placement;
    }
    id = could_take_a_unit(host) ? std::next(id) : m_candidates.erase(id);
  }
  return std::nullopt;
}

// Simulates what would start on this host, until a unit of the same lane takes the place that has come free.
std::optional<Placement> Packer::take_over_devices(HostState& host, const Placement& next, Seconds now) {
  const size_t lane = unit(next.unit).lane;
  std::vector<UnitId> played;
  std::optional<Placement> chosen;
  while ((chosen = choose_on(host, now)) && unit(chosen->unit).lane != lane &&
         (chosen->devices & next.devices).none()) {
    played.push_back(chosen->unit);
    dequeue(chosen->unit);
    occupy(*chosen, now);
  }
  bool allowed = chosen && unit(chosen->unit).lane == lane;
  if (allowed && unit(next.unit).estimate > unit(chosen->unit).estimate) {
    // A unit that is longer than the chosen one must not hold up an earlier unit that needs more GPUs.
    allowed = std::ranges::none_of(ready_lanes_on(host), [&](size_t other) {
      return host.fit(other).width > host.fit(lane).width &&
             (host.fit(other).suitable & next.devices).any() && *m_waiting[other].begin() < chosen->unit;
    });
  }
  std::ranges::for_each(played, [&](UnitId id) { enqueue(id); });
  return allowed ? std::optional(Placement{next.unit, next.host, next.devices, 0, chosen->backfilled})
                 : std::nullopt;
}

std::optional<Placement> Packer::take_over_share(const HostState& host, Placement next, Seconds now) const {
  const size_t lane = unit(next.unit).lane;
  const std::vector<size_t> lanes = ready_lanes_on(host);
  const auto own = std::ranges::find(lanes, lane);
  if (own == lanes.end() || (room_for(host, lane) & next.devices).none()) {
    return std::nullopt;
  }
  for (auto earlier = lanes.begin(); earlier != own; ++earlier) {
    const UnitId first = *m_waiting[*earlier].begin();
    if (host.fit(*earlier).width > 0 && !is_larger(host, *earlier, lane) &&
        !is_worth_a_restart(unit(first).estimate, unit(next.unit).estimate)) {
      continue;
    }
    if (room_for(host, *earlier).count() >= host.fit(*earlier).width) {
      return std::nullopt;
    }
    if (const auto reservation = reserve(host, *earlier, now)) {
      next.backfilled = (beside(*reservation, lane) & next.devices).none();
      return !next.backfilled || ends_in_time(next.unit, *reservation, now) ? std::optional(next)
                                                                            : std::nullopt;
    }
  }
  return next;
}

std::optional<Placement> Packer::take_over(const Placement& running, UnitId next, Seconds now) {
  const size_t lane = unit(next).lane;
  HostState* host = host_of(running);
  if (host == nullptr || !host->capacity.fits.contains(lane) ||
      running.devices.count() != host->fit(lane).width ||
      (running.devices & ~host->fit(lane).suitable).any() ||
      (running.devices.any() && share_of(*host, lane, first_device(running.devices)) != running.shared_mib)) {
    return std::nullopt;
  }
  const auto saved = std::tuple(host->load, m_busy_groups, m_held_locks);
  vacate(running);
  const Placement wanted{next, running.host, running.devices, running.shared_mib};
  const auto placement =
      running.shared_mib > 0 ? take_over_share(*host, wanted, now) : take_over_devices(*host, wanted, now);
  std::tie(host->load, m_busy_groups, m_held_locks) = saved;
  return placement;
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
    host->load.running.push_back({placement, now + unit(placement.unit).estimate});
    if (placement.shared_mib > 0) {
      host->load.shared_mib[first_device(placement.devices)] += placement.shared_mib;
    }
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
    m_candidates.insert(host->capacity.id);
    host->load.running.erase(std::ranges::find(host->load.running, placement, &Running::placement));
    long long still_shared = 0;
    if (placement.shared_mib > 0) {
      still_shared = host->load.shared_mib[first_device(placement.devices)] -= placement.shared_mib;
    }
    if (still_shared == 0) {
      host->load.busy &= ~placement.devices;
    }
    host->load.slots -= slots_taken(*host, lane);
    host->load.cpu_slots -= placement.devices.none() ? slots_taken(*host, lane) : 0;
  }
}

}  // namespace proctor
