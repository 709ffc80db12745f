// The part of the Packer that picks a host's devices: where a unit has room, which of those it takes, and
// which ones a waiting unit reserves.

#include <algorithm>
#include <tuple>

#include "schedule/packer.hpp"

namespace proctor {
namespace {

// A unit that is past its estimate is expected to go on for this share of the time by which it is overdue.
constexpr double k_overdue_share = 0.25;

}  // namespace

long long Packer::share_of(const HostState& host, size_t lane, size_t device) const {
  const long long memory = m_lanes[lane].memory_mib;
  return host.fit(lane).width == 1 && memory <= host.capacity.shareable_mib[device] ? memory : 0;
}

Devices Packer::room_for(const HostState& host, size_t lane) const {
  const Devices usable = host.fit(lane).suitable & ~host.withheld;
  Devices room = usable & ~host.load.busy;
  for (size_t device = 0; m_lanes[lane].memory_mib > 0 && device < host.capacity.gpus; ++device) {
    const long long taken = host.load.shared_mib[device];
    const long long share = share_of(host, lane, device);
    if (usable[device] && taken > 0 && share > 0 && taken + share <= host.capacity.shareable_mib[device]) {
      room.set(device);
    }
  }
  return room;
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
      for (const auto& [lane, fit] : host.capacity.fits) {
        demand += fit.suitable[device] ? m_waiting[lane].size() : 0;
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

bool Packer::is_larger(const HostState& host, size_t lane, size_t than_sharers) const {
  const long long memory = m_lanes[lane].memory_mib;
  return host.fit(lane).width > 0 && (memory == 0 || memory > m_lanes[than_sharers].memory_mib);
}

// While larger units wait, sharers crowd together to leave them room. Otherwise they spread out, because they
// also share a device's cores.
Placement Packer::place(const HostState& host, UnitId id, const Devices& from) const {
  const size_t lane = unit(id).lane;
  const size_t width = host.fit(lane).width;
  if (m_lanes[lane].memory_mib == 0 || width != 1) {
    return {id, host.capacity.id, least_wanted(host, from, width)};
  }
  const bool crowds = std::ranges::any_of(host.capacity.fits, [&](const auto& served) {
    const auto& [other, fit] = served;
    return !m_waiting[other].empty() && is_larger(host, other, lane) && (fit.suitable & from).any();
  });
  std::map<long long, Devices> by_load;
  for (size_t device = 0; device < host.capacity.gpus; ++device) {
    if (from[device]) {
      by_load[host.load.shared_mib[device]].set(device);
    }
  }
  const Devices chosen = least_wanted(host, crowds ? by_load.rbegin()->second : by_load.begin()->second, 1);
  return {id, host.capacity.id, chosen, share_of(host, lane, first_device(chosen))};
}

// The choice of devices ignores what has been backfilled and by how much a unit is overdue. Otherwise, wrong
// estimates could move a reservation from device to device for ever, while later units refill each one.
Packer::Release Packer::release_of(const HostState& host, size_t lane, size_t device, Seconds now) const {
  struct Holder {
    Seconds promised;
    Seconds expected;
    long long shared_mib;
  };
  std::vector<Holder> holders;
  for (const Running& running : host.load.running) {
    if (!running.placement.devices[device]) {
      continue;
    }
    const Seconds overdue = std::max(now - running.due, Seconds(0));
    const Seconds end = std::max(running.due, now);
    holders.push_back(running.placement.backfilled ? Holder{Seconds::min(), end, running.placement.shared_mib}
                                                   : Holder{running.due, end + overdue * k_overdue_share,
                                                            running.placement.shared_mib});
  }
  const long long share = share_of(host, lane, device);
  // Returns when there is room if the holders end at these times, and the memory that is left over then.
  const auto first_room = [&](Seconds Holder::*end) {
    std::ranges::sort(holders, {}, end);
    long long spare = host.capacity.shareable_mib[device] - host.load.shared_mib[device] - share;
    auto holder = holders.begin();
    for (spare += holder->shared_mib; (share == 0 || spare < 0) && holder + 1 != holders.end();) {
      spare += (++holder)->shared_mib;
    }
    return std::pair((*holder).*end, share == 0 ? 0 : spare);
  };
  const auto [promised, spare] = first_room(&Holder::promised);
  return {device, promised, first_room(&Holder::expected).first, spare};
}

std::optional<Packer::Reservation> Packer::reserve(const HostState& host, size_t lane, Seconds now) const {
  const Fit& fit = host.fit(lane);
  const Devices idle = room_for(host, lane);
  const Devices busy = fit.suitable & host.load.busy & ~host.withheld & ~idle;
  const size_t missing = fit.width - idle.count();
  if (busy.count() < missing) {
    return std::nullopt;
  }
  std::vector<Release> releases;
  releases.reserve(busy.count());
  for (size_t device = 0; device < host.capacity.gpus; ++device) {
    if (busy[device]) {
      releases.push_back(release_of(host, lane, device, now));
    }
  }
  std::ranges::sort(releases, {}, &Release::expected);
  Reservation reservation{.until = releases[missing - 1].expected};
  std::ranges::sort(releases, {}, [](const Release& one) { return std::pair(one.promised, one.device); });
  // If more devices come free at that moment than are missing, fewer of the idle ones need to wait for it.
  size_t taken = 0;
  while (taken < std::min(fit.width, releases.size()) &&
         releases[taken].promised <= releases[missing - 1].promised) {
    reservation.devices.set(releases[taken++].device);
  }
  reservation.devices |= least_wanted(host, idle, fit.width - taken);
  reservation.spare_mib = releases.front().spare_mib;
  return reservation;
}

}  // namespace proctor
