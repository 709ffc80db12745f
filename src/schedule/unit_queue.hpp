#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "plan/plan.hpp"
#include "record/part_rule.hpp"
#include "schedule/executor.hpp"
#include "schedule/lane_fit.hpp"
#include "schedule/packer.hpp"

namespace proctor {

// Presents the plan's tests and the executor's hosts to the Packer, and finds the unit that a live worker
// should run next.
//
// Entries of one file that may depend on each other form a sequence. The packer sees only the first one that
// is waiting, and only while no worker has one. So they run in the list's order, and in one process.
class UnitQueue {
 public:
  // Unless `may_share_gpus`, every unit gets whole devices.
  UnitQueue(const Plan& plan, const Executor& executor, bool may_share_gpus);

  Packer& packer() { return m_packer; }
  const Packer& packer() const { return m_packer; }

  void add_host(const Host& host);
  void remove_host(HostId host);
  void retire(HostId host, const Devices& devices, const std::string& explanation);
  // A host stays known after it has been removed.
  bool knows(HostId host) const { return m_hosts.contains(host); }
  const KnownHost& host(HostId host) const { return m_hosts.at(host); }

  UnitId whole_entry(TestRef test) const { return {m_entry_of[test.stage][test.test]}; }
  TestRef test_of(UnitId unit) const { return m_entries[unit.entry].test; }
  std::optional<PoolId> pool_of_lane(size_t lane) const { return m_requirements[lane].pool; }
  const GpuDemand& demand_of(UnitId unit) const { return home_of(unit).demand; }
  // False if the test's stage has no pool, and no host ever had enough GPUs on which no waiver skips the
  // test.
  bool can_be_placed(TestRef test) const { return m_entries[whole_entry(test).entry].can_be_placed; }
  bool has_host_for(UnitId unit) const { return m_packer.has_host_for(m_packer.unit(unit).lane); }
  // How many sets of GPUs the hosts have on which the unit could run.
  size_t places_for(UnitId unit) const { return m_packer.count_places(home_of(unit).lane); }
  std::string explain_lack_of_gpus(size_t lane) const;

  // Changes what the unit's later attempts get. If no host has such GPUs, it returns false, and changes
  // nothing unless the restriction is the default.
  bool steer(UnitId unit, bool needs_whole_gpu, const Restriction& restriction);
  bool is_restricted(size_t lane) const { return m_requirements[lane].restriction != Restriction{}; }

  // False if the entry's parts can only run one after another.
  bool may_overlap(UnitId entry) const;

  void add_part(UnitId part, Seconds estimate, const PartRule& rule);
  // A unit that needs a `fresh` process is never handed to a worker that has run something else.
  void enqueue(UnitId unit, bool fresh);
  void dequeue(UnitId unit);
  // Call this with 1 when a worker is given the unit, and with -1 when it no longer has it.
  void count_assigned(UnitId unit, int change);
  // The first of the later entries of the unit's sequence that are waiting.
  std::optional<UnitId> follower(UnitId unit) const;
  // The lanes' waiting units in their order, together with those that wait behind them in a sequence.
  std::vector<UnitId> backlog(const std::vector<size_t>& lanes) const;

  // The waiting unit that the worker of `running` should run next. To keep its fixtures alive, that is one of
  // the same class, else of the same file, else of the same stage, and never one that it has `done`. Returns
  // nothing if the worker should give up its slot.
  std::optional<Placement> successor(const Placement& running, const std::set<UnitId>& done, Seconds now);

 private:
  // What a unit takes, and the lane in which it waits unless it is steered.
  struct Home {
    size_t lane = 0;
    GpuDemand demand;
  };
  struct QueuedEntry {
    TestRef test;
    std::vector<size_t> affinity_groups;  // its class, file and stage; none if it needs a process of its own
    bool urgent = false;
    std::optional<size_t> sequence;
    Home home;
    bool can_be_placed = true;
  };
  struct Sequence {
    std::map<size_t, UnitId> waiting;  // by position in the stage
    int assigned = 0;
    std::optional<UnitId> offered;  // to the packer
  };
  // The lanes and the present hosts of one pool, or of no pool.
  struct Pool {
    std::vector<size_t> lanes;
    std::set<HostId> hosts;
  };
  class Builder;

  // An entry's lane, its stage, the entry itself if waivers keep it off some GPUs, and what a unit of it
  // needs.
  using VariantKey = std::tuple<size_t, const StageDefinition*, const PlannedTest*, Lane, GpuDemand>;

  explicit UnitQueue(Builder builder);

  const PlannedTest& planned(UnitId unit) const;
  const Home& home_of(UnitId unit) const;
  // Returns the lane of the entry's units that have these needs.
  size_t variant_lane(UnitId unit, const Lane& lane, const GpuDemand& demand, const Restriction& restriction);
  std::map<HostId, Fit> fits_for(const Requirement& requirement) const;
  Sequence* sequence_of(UnitId unit);
  void offer(UnitId unit, bool fresh);
  void withdraw(UnitId unit);
  void offer_first(Sequence& sequence);

  const Plan& m_plan;
  bool m_may_share_gpus;
  std::map<HostId, KnownHost> m_hosts;
  std::map<std::optional<PoolId>, Pool> m_pools;
  std::vector<Requirement> m_requirements;  // by lane
  std::vector<QueuedEntry> m_entries;       // in start order
  std::vector<std::vector<size_t>> m_entry_of;
  // A process keeps the GPUs and variables with which it started, so only equal demands can follow each
  // other.
  std::vector<std::map<GpuDemand, std::set<UnitId>>> m_waiting_in_group;
  std::vector<Sequence> m_sequences;
  std::map<UnitId, Home> m_homes_of_parts;                    // of those that differ from their entry's
  std::map<VariantKey, std::vector<size_t>> m_variant_lanes;  // which differ in their restrictions
  Packer m_packer;
};

}  // namespace proctor
