#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "plan/plan.hpp"
#include "record/part_rule.hpp"
#include "schedule/executor.hpp"
#include "schedule/packer.hpp"

namespace proctor {

// Presents the plan's tests and the executor's hosts to the Packer, and finds the unit that a live worker
// should run next.
//
// Entries of one file that may depend on each other form a sequence. The packer sees only the first one that
// is waiting, and only while no worker has one. So they run in the list's order, and in one process.
class UnitQueue {
 public:
  UnitQueue(const Plan& plan, const Executor& executor);

  Packer& packer() { return m_packer; }
  const Packer& packer() const { return m_packer; }
  void add_host(const Host& host) { m_packer.add_host(capacity_of(host, m_requirements)); }

  UnitId whole_entry(TestRef test) const { return {m_entry_of[test.stage][test.test]}; }
  TestRef test_of(UnitId unit) const { return m_entries[unit.entry].test; }
  std::optional<PoolId> pool_of_lane(size_t lane) const { return m_requirements[lane].pool; }
  // False if the test's stage has no pool, and no host has enough GPUs on which no waiver skips the test.
  bool can_be_placed(TestRef test) const;

  // False if the entry's parts can only run one after another.
  bool may_overlap(UnitId entry) const;

  // `test` is the part's entry.
  void add_part(UnitId part, Seconds estimate, const PlannedTest& test, const PartRule& rule);
  // A unit that needs a `fresh` process is never handed to a worker that has run something else.
  void enqueue(UnitId unit, bool fresh);
  void dequeue(UnitId unit);
  // Call this with 1 when a worker is given the unit, and with -1 when it no longer has it.
  void count_assigned(UnitId unit, int change);
  // The first of the later entries of the unit's sequence that are waiting.
  std::optional<UnitId> follower(UnitId unit) const;
  // The lane's waiting units, together with those that wait behind them in a sequence.
  std::vector<UnitId> backlog(size_t lane) const;

  // The waiting unit that the worker of `running` should run next. To keep its fixtures alive, that is one of
  // the same class, else of the same file, else of the same stage, and never one that it has `done`. Returns
  // nothing if the worker should give up its slot.
  std::optional<UnitId> successor(const Placement& running, const std::set<UnitId>& done, Seconds now);

 private:
  // What a lane's units need, in the form of one test that stands for all of them.
  struct Requirement {
    const StageDefinition* stage;
    const PlannedTest* test;
    std::optional<PoolId> pool;
  };
  struct QueuedEntry {
    TestRef test;
    std::vector<size_t> affinity_groups;  // its class, file and stage; none if it needs a process of its own
    bool urgent = false;
    std::optional<size_t> sequence;
  };
  struct Sequence {
    std::map<size_t, UnitId> waiting;  // by position in the stage
    int assigned = 0;
    std::optional<UnitId> offered;  // to the packer
  };
  class Builder;

  explicit UnitQueue(Builder builder);
  static std::optional<Fit> fit_on(const Host& host, const Requirement& requirement);
  static HostCapacity capacity_of(const Host& host, const std::vector<Requirement>& requirements);

  Sequence* sequence_of(UnitId unit);
  void offer(UnitId unit, bool fresh);
  void withdraw(UnitId unit);
  void offer_first(Sequence& sequence);

  std::vector<Requirement> m_requirements;  // by lane
  std::vector<QueuedEntry> m_entries;       // in start order
  std::vector<std::vector<size_t>> m_entry_of;
  std::vector<std::set<UnitId>> m_waiting_in_group;
  std::vector<Sequence> m_sequences;
  std::map<std::pair<size_t, Lane>, size_t> m_lanes_of_parts;  // by the entry's lane and the part's needs
  Packer m_packer;
};

}  // namespace proctor
