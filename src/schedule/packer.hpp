#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "schedule/host.hpp"

namespace proctor {

// Names a unit. Units with lower ids start first.
struct UnitId {
  size_t entry = 0;  // the entry's position in the start order
  size_t part = 0;   // 0 for the whole entry

  auto operator<=>(const UnitId&) const = default;
};

// Units that need the same resources wait in one lane.
struct Lane {
  std::optional<size_t> serial_group;  // units of one group never overlap, even on different hosts
  std::vector<std::string> takes;      // the locks that a unit holds while it runs, on any host
  std::vector<std::string> waits_for;  // the locks that nobody may hold when it starts
  size_t slots = 1;                    // it takes no more than its host has for tests without a GPU
  bool alone = false;                  // nothing else runs on its host meanwhile
  long long memory_mib = 0;            // if this is not 0, a unit of one GPU takes only this much of it

  auto operator<=>(const Lane&) const = default;
};

struct QueuedUnit {
  size_t lane = 0;
  Seconds estimate{};
};

// What the units of one lane take on one host.
struct Fit {
  Devices suitable;
  size_t width = 0;  // GPUs for each unit

  bool operator==(const Fit&) const = default;
};

// A host as the packer sees it.
struct HostCapacity {
  HostId id = 0;
  size_t gpus = 0;
  size_t slots = 0;
  size_t cpu_slots = 0;
  std::map<size_t, Fit> fits;            // by lane, for those that the host can serve
  std::vector<long long> shareable_mib;  // by device; 0 if its memory is not known
};

struct Placement {
  UnitId unit;
  std::optional<HostId> host;  // none for a unit that an earlier process placed
  Devices devices;
  long long shared_mib = 0;  // 0 if it has its devices to itself
  bool backfilled = false;   // it got a reserved device, because it was expected to end in time

  bool operator==(const Placement&) const = default;
};

// `devices` must not be empty.
size_t first_device(const Devices& devices);

// A worker gives up its process and fixtures for another unit only if that one is much longer than the
// worker's own next unit. If such a unit started late, it would decide when the run ends.
bool is_worth_a_restart(Seconds other, Seconds own);

// Decides which waiting unit starts next, on which host, and on which of its GPUs. On each host, the first
// unit that must wait for GPUs reserves those that will be free soonest. A later unit may use a reserved GPU
// only if it is expected to end in time, or if the memory that it takes is not needed.
class Packer {
 public:
  Packer(std::vector<Lane> lanes, std::vector<QueuedUnit> entries);

  // For a known host, this replaces the capacity and keeps what runs there.
  void add_host(HostCapacity capacity);
  // Nothing more is placed on the host.
  void remove_host(HostId host);
  // Keeps units off these devices until `release_withheld` is called.
  void withhold(HostId host, const Devices& devices);
  void release_withheld();

  const Lane& lane(size_t lane) const { return m_lanes[lane]; }
  // Returns the number of a new lane. `fits` has an item for each host that can serve it.
  size_t add_lane(Lane lane, const std::map<HostId, Fit>& fits);
  // If the unit is waiting, it goes on waiting in the new lane.
  void move(UnitId id, size_t lane);
  void add_part(UnitId id, QueuedUnit part) { m_parts[id] = part; }
  const QueuedUnit& unit(UnitId id) const { return id.part == 0 ? m_entries[id.entry] : m_parts.at(id); }
  void enqueue(UnitId id);
  void dequeue(UnitId id) { m_waiting[unit(id).lane].erase(id); }
  const std::set<UnitId>& waiting(size_t lane) const { return m_waiting[lane]; }
  // The lanes in which a unit is waiting only for a host or for GPUs, in the order of their first units.
  std::vector<size_t> ready_lanes() const;
  // True if some host has enough suitable GPUs for the lane, not counting the `excluded` ones.
  bool has_host_for(size_t lane, const std::map<HostId, Devices>& excluded = {}) const;
  // How many of the lane's units the hosts could run side by side if they ran nothing else.
  size_t most_at_once(size_t lane) const;
  // How many sets of GPUs the hosts have for the lane's units, whatever their slots and memory.
  size_t count_places(size_t lane) const { return m_servers[lane].places; }
  // True if one of the devices runs something, or is withheld.
  bool is_in_use(HostId host, const Devices& devices) const;

  std::optional<Placement> choose(Seconds now);
  // The placement in which the waiting unit `next` takes over the slot of `running`. There is none if that
  // would delay an earlier unit that needs more of these GPUs.
  std::optional<Placement> take_over(const Placement& running, UnitId next, Seconds now);

  void occupy(const Placement& placement, Seconds now);
  void vacate(const Placement& placement);

 private:
  struct Running {
    Placement placement;
    Seconds due{};  // by its estimate
  };
  struct HostLoad {
    std::vector<Running> running;
    size_t slots = 0;
    size_t cpu_slots = 0;
    Devices busy;
    std::vector<long long> shared_mib;  // by device
  };
  struct HostState {
    HostCapacity capacity;
    HostLoad load;
    Devices withheld;

    const Fit& fit(size_t lane) const { return capacity.fits.at(lane); }
  };
  // The hosts that can serve one lane.
  struct Servers {
    std::set<HostId> hosts;
    size_t places = 0;  // as in `count_places`
  };
  struct Reservation {
    Devices devices;
    Seconds until{};
    long long spare_mib = 0;  // of a reserved device, what a waiting sharer will not need
  };
  // When a busy device will have room for a waiting unit.
  struct Release {
    size_t device = 0;
    Seconds promised{};  // by the estimates with which its units started
    Seconds expected{};
    long long spare_mib = 0;
  };

  size_t slots_taken(const HostState& host, size_t lane) const;
  bool has_slots_for(const HostState& host, size_t lane) const;
  bool is_ready(size_t lane) const;
  bool could_take_a_unit(const HostState& host) const;
  std::vector<size_t> ready_lanes_on(const HostState& host) const;
  std::optional<Placement> choose_on(const HostState& host, Seconds now) const;
  std::optional<Placement> backfill(const HostState& host, size_t lane, const Reservation& reservation,
                                    Seconds now) const;
  bool ends_in_time(UnitId id, const Reservation& reservation, Seconds now) const;
  Devices beside(const Reservation& reservation, size_t lane) const;
  std::optional<Placement> take_over_devices(HostState& host, const Placement& next, Seconds now);
  std::optional<Placement> take_over_share(const HostState& host, Placement next, Seconds now) const;
  HostState* host_of(const Placement& placement);

  // These are in packer_hosts.cpp.
  void add_server(size_t lane, HostId host, const Fit& fit);
  void remove_server(const HostCapacity& host);

  // These are in packer_devices.cpp.
  // The memory that a unit of the lane takes of the device, or 0 if it takes the whole device.
  long long share_of(const HostState& host, size_t lane, size_t device) const;
  Devices room_for(const HostState& host, size_t lane) const;
  Devices least_wanted(const HostState& host, const Devices& from, size_t count) const;
  bool is_larger(const HostState& host, size_t lane, size_t than_sharers) const;
  Placement place(const HostState& host, UnitId id, const Devices& from) const;
  Release release_of(const HostState& host, size_t lane, size_t device, Seconds now) const;
  std::optional<Reservation> reserve(const HostState& host, size_t lane, Seconds now) const;

  std::vector<Lane> m_lanes;
  std::vector<QueuedUnit> m_entries;
  std::map<UnitId, QueuedUnit> m_parts;
  std::vector<std::set<UnitId>> m_waiting;  // by lane
  std::vector<Servers> m_servers;           // by lane
  std::map<HostId, HostState> m_hosts;
  // `choose` looks only at these, so its cost does not grow with the number of full or idle hosts. A host
  // comes back when a unit leaves it, or when one of its lanes stops being empty.
  std::set<HostId> m_candidates;
  std::set<HostId> m_withholding;  // the hosts that have withheld devices
  std::multiset<size_t> m_busy_groups;
  std::multiset<std::string> m_held_locks;
};

}  // namespace proctor
