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
  std::vector<std::optional<Fit>> fits;  // by lane; nothing for a lane that the host cannot serve
};

struct Placement {
  UnitId unit;
  std::optional<HostId> host;  // none for a unit that an earlier process placed
  Devices devices;

  bool operator==(const Placement&) const = default;
};

// Decides which waiting unit starts next, on which host, and on which of its GPUs. On each host, the first
// unit that must wait for GPUs reserves those that will be free soonest. A later unit may use a reserved GPU
// only if it is expected to end in time.
class Packer {
 public:
  Packer(std::vector<Lane> lanes, std::vector<QueuedUnit> entries);

  void add_host(HostCapacity capacity);
  // Nothing more is placed on the host.
  void remove_host(HostId host);
  // Keeps units off these devices until `release_withheld` is called.
  void withhold(HostId host, const Devices& devices);
  void release_withheld();

  const Lane& lane(size_t lane) const { return m_lanes[lane]; }
  // Returns the number of a new lane, whose units fit each host as those of the lane `like` do.
  size_t add_lane(Lane lane, size_t like);
  void add_part(UnitId id, QueuedUnit part) { m_parts[id] = part; }
  const QueuedUnit& unit(UnitId id) const { return id.part == 0 ? m_entries[id.entry] : m_parts.at(id); }
  void enqueue(UnitId id) { m_waiting[unit(id).lane].insert(id); }
  void dequeue(UnitId id) { m_waiting[unit(id).lane].erase(id); }
  const std::set<UnitId>& waiting(size_t lane) const { return m_waiting[lane]; }
  // The lanes in which a unit is waiting only for a host or for GPUs, in the order of their first units.
  std::vector<size_t> ready_lanes() const;
  // True if some host has enough suitable GPUs for the lane, not counting the `excluded` ones.
  bool has_host_for(size_t lane, const std::map<HostId, Devices>& excluded = {}) const;
  // How many of the lane's units the hosts could run side by side if they ran nothing else.
  size_t most_at_once(size_t lane) const;

  std::optional<Placement> choose(Seconds now) const;
  // True if the waiting unit `next` may take over the slot of `running` without delaying an earlier unit that
  // needs these GPUs together with others.
  bool may_take_over(const Placement& running, UnitId next, Seconds now);

  void occupy(const Placement& placement, Seconds now);
  void vacate(const Placement& placement);

 private:
  struct Running {
    Placement placement;
    Seconds since{};
  };
  struct HostLoad {
    std::vector<Running> running;
    size_t slots = 0;
    size_t cpu_slots = 0;
    Devices busy;
  };
  struct HostState {
    HostCapacity capacity;
    HostLoad load;
    Devices withheld;

    const Fit& fit(size_t lane) const { return *capacity.fits[lane]; }
    Devices idle(size_t lane) const { return fit(lane).suitable & ~(load.busy | withheld); }
  };
  struct Reservation {
    Devices devices;
    Seconds until{};
  };

  size_t slots_taken(const HostState& host, size_t lane) const;
  bool has_slots_for(const HostState& host, size_t lane) const;
  std::vector<size_t> ready_lanes_on(const HostState& host) const;
  std::optional<Placement> choose_on(const HostState& host, Seconds now) const;
  std::optional<Reservation> reserve(const HostState& host, size_t lane, Seconds now) const;
  std::optional<Placement> backfill(const HostState& host, size_t lane, const Reservation& reservation,
                                    Seconds now) const;
  Devices least_wanted(const HostState& host, const Devices& from, size_t count) const;
  HostState* host_of(const Placement& placement);

  std::vector<Lane> m_lanes;
  std::vector<QueuedUnit> m_entries;
  std::map<UnitId, QueuedUnit> m_parts;
  std::vector<std::set<UnitId>> m_waiting;  // by lane
  std::map<HostId, HostState> m_hosts;
  std::multiset<size_t> m_busy_groups;
  std::multiset<std::string> m_held_locks;
};

}  // namespace proctor
