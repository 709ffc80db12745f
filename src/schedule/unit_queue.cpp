#include "schedule/unit_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "plan/pytest_entry.hpp"
#include "schedule/start_order.hpp"

namespace proctor {
namespace {

Seconds mean_estimate(const Plan& plan) {
  Seconds total{};
  double count = 0;
  for (const PlannedStage& stage : plan.stages) {
    for (const PlannedTest& test : stage.tests) {
      total += test.estimate.value_or(Seconds(0));
      count += test.estimate ? 1 : 0;
    }
  }
  return count > 0 ? total / count : Seconds(1);
}

// The entry's class, its file, and "" for the whole stage. Empty for an entry that cannot share a process.
std::vector<std::string> affinity_names(const PlannedTest& test) {
  if (!test.may_share_process()) {
    return {};
  }
  const std::string target = parse_pytest_entry(test.id)->targets.front();
  return {target.substr(0, target.rfind("::", target.find('['))), target_path(target), ""};
}

// The file in which the entry may depend on an earlier one, or an empty text. Shards deal a file's entries
// out to different machines, so in a stage that has them, the entries must be independent already. A
// `resources` rule is there to run entries side by side, so it declares them independent too.
std::string file_of_sequence(const PlannedTest& test, const StageDefinition& stage) {
  if (stage.shards || test.runner->split == Split::by_case || test.always_skipped() ||
      test.demand != GpuDemand{} || !test.may_share_process()) {
    return "";
  }
  const auto targets = parse_pytest_entry(test.id)->targets;
  return targets.size() == 1 && contains(targets.front(), "::") ? target_path(targets.front()) : "";
}

long long memory_to_share(const PlannedTest& test, const GpuDemand& demand, bool may_share_gpus) {
  return may_share_gpus && test.may_share_gpu() ? demand.memory_mib.value_or(0) : 0;
}

// Locks belong to the build folder, so they also hold between stages.
void add_suite_rule(Lane& lane, const PartRule& rule, const std::string& folder) {
  const auto lock = [&](std::string_view kind, const std::string& name = "") {
    return fmt::format("{}\n{}\n{}", folder, kind, name);
  };
  lane.takes = {lock(rule.serial ? "serial" : "ordinary")};
  lane.waits_for = {lock("serial")};
  lane.slots = static_cast<size_t>(std::max(rule.processors, 1));
  lane.alone = rule.serial;
  if (rule.serial) {
    lane.waits_for.push_back(lock("ordinary"));
  }
  for (const std::string& name : rule.locks) {
    lane.takes.push_back(lock("named", name));
    lane.waits_for.push_back(lane.takes.back());
  }
}

}  // namespace

// Sorts the plan's tests into lanes and affinity groups, and puts them in start order.
class UnitQueue::Builder {
 public:
  Builder(const Plan& plan, const Executor& executor, bool may_share_gpus)
      : m_plan(plan), m_may_share_gpus(may_share_gpus) {
    for (Host& host : executor.initial_hosts()) {
      m_hosts.push_back({std::move(host)});
    }
    std::set<size_t> needed;
    for (const PlannedStage& stage : plan.stages) {
      needed.insert(stage.needs.begin(), stage.needs.end());
    }
    const Seconds overall_mean = mean_estimate(plan);
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      add_stage(stage, executor.pool_of(stage), needed.contains(stage), overall_mean);
    }
    for (const KnownHost& host : m_hosts) {
      hosts.push_back(capacity_of(host, requirements, pools[host.host.pool].lanes));
    }
    const std::vector<RankedEntry> ranked = link_sequences();
    std::vector<size_t> order = start_order(lanes, ranked, hosts);
    reorder_for_pools(ranked, order);
    for (const size_t place : order) {
      const TestRef test = m_in_plan_order[place].test;
      entry_of[test.stage][test.test] = entries.size();
      entries.push_back(std::move(m_in_plan_order[place]));
      units.push_back(m_ranked[place].unit);
    }
  }

  size_t group_count() const { return m_groups.size(); }
  const Plan& plan() const { return m_plan; }
  bool may_share_gpus() const { return m_may_share_gpus; }
  const std::vector<KnownHost>& known_hosts() const { return m_hosts; }

  std::vector<Lane> lanes;
  std::vector<Requirement> requirements;
  std::map<std::optional<PoolId>, Pool> pools;
  std::vector<HostCapacity> hosts;
  std::vector<QueuedEntry> entries;
  std::vector<QueuedUnit> units;
  std::vector<std::vector<size_t>> entry_of;
  size_t sequence_count = 0;

 private:
  // A pool's entries change places only among themselves, so the pools get their hosts in the same order.
  void reorder_for_pools(const std::vector<RankedEntry>& ranked, std::vector<size_t>& order) const {
    std::map<std::optional<PoolId>, std::vector<size_t>> positions;  // in `order`
    for (size_t at = 0; at < order.size(); ++at) {
      positions[requirements[ranked[order[at]].unit.lane].pool].push_back(at);
    }
    for (const Host& host : expected_hosts(requirements)) {
      const std::vector<size_t>& taken = positions.at(host.pool);
      std::vector<size_t> places(taken.size());
      std::ranges::transform(taken, places.begin(), [&](size_t at) { return order[at]; });
      std::ranges::sort(places);
      const std::vector<size_t> better = order_on(host, ranked, places);
      for (size_t i = 0; i < taken.size(); ++i) {
        order[taken[i]] = places[better[i]];
      }
    }
  }

  // The search gets only the lanes of the host's pool, numbered from 0, because each of its tries copies
  // them.
  std::vector<size_t> order_on(const Host& host, const std::vector<RankedEntry>& ranked,
                               const std::vector<size_t>& places) const {
    const std::vector<size_t>& of_pool = pools.at(host.pool).lanes;
    std::vector<Lane> own_lanes;
    std::vector<Requirement> own_requirements;
    std::vector<size_t> numbers;
    for (const size_t lane : of_pool) {
      numbers.push_back(own_lanes.size());
      own_lanes.push_back(lanes[lane]);
      own_requirements.push_back(requirements[lane]);
    }
    std::vector<RankedEntry> own_entries;
    for (const size_t place : places) {
      size_t& lane = own_entries.emplace_back(ranked[place]).unit.lane;
      lane = static_cast<size_t>(std::ranges::lower_bound(of_pool, lane) - of_pool.begin());
    }
    return start_order(own_lanes, own_entries, {capacity_of({host}, own_requirements, numbers)});
  }

  // An entry of a sequence holds its slot until the sequence has ended, so its estimate includes those after
  // it. For the start order, which this returns, the first entry stands for the whole sequence.
  std::vector<RankedEntry> link_sequences() {
    std::vector<RankedEntry> ranked = m_ranked;
    for (const auto& [key, places] : m_places_by_file) {
      for (size_t i = places.size() - 1; i > 0; --i) {
        m_ranked[places[i - 1]].unit.estimate += m_ranked[places[i]].unit.estimate;
        ranked[places[i]].unit.estimate = Seconds(0);
        if (ranked[places[i]].priority == Priority::failed_recently) {
          ranked[places.front()].priority = Priority::failed_recently;
          m_in_plan_order[places.front()].urgent = true;
        }
        m_in_plan_order[places[i]].sequence = m_in_plan_order[places[i - 1]].sequence = sequence_count;
      }
      ranked[places.front()].unit = m_ranked[places.front()].unit;
      sequence_count += places.size() > 1 ? 1 : 0;
    }
    return ranked;
  }

  void add_stage(size_t index, std::optional<PoolId> pool, bool needed, Seconds overall_mean) {
    const PlannedStage& stage = m_plan.stages[index];
    const StageDefinition& definition = *stage.definition;
    const auto running = std::ranges::count(stage.tests, false, &PlannedTest::always_skipped);
    const Seconds mean =
        running > 0 && stage.estimate() ? *stage.estimate() / static_cast<double>(running) : overall_mean;
    entry_of.emplace_back(stage.tests.size());
    // Of the tests that no waiver keeps off some GPUs, by what decides the lane.
    std::map<std::tuple<GpuDemand, bool, const Runner*>, size_t> common_lanes;
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      const PlannedTest& test = stage.tests[t];
      const bool is_common = test.device_waivers.empty();
      const std::tuple kind(test.widest_demand, test.may_share_gpu(), test.runner);
      const auto known = is_common ? common_lanes.find(kind) : common_lanes.end();
      const size_t lane = known != common_lanes.end()
                              ? known->second
                              : lane_for({&definition, &test, pool, test.widest_demand});
      if (is_common) {
        common_lanes.emplace(kind, lane);
      }
      const Priority priority = needed                 ? Priority::needed_by_another_stage
                                : test.failed_recently ? Priority::failed_recently
                                                       : Priority::ordinary;
      const Seconds estimate = test.always_skipped() ? Seconds(0) : test.estimate.value_or(mean);
      m_ranked.push_back({{lane, estimate}, priority, test.estimate.has_value()});
      QueuedEntry& entry = m_in_plan_order.emplace_back(QueuedEntry{
          .test = {index, t}, .urgent = priority != Priority::ordinary, .home = {lane, test.widest_demand}});
      const bool may_follow = definition.nodes == 1 && (!pool || is_common);
      for (std::string& name : may_follow ? affinity_names(test) : std::vector<std::string>{}) {
        const auto key =
            std::tuple(&definition, test.runner, lane, entry.affinity_groups.size(), std::move(name));
        entry.affinity_groups.push_back(m_groups.emplace(key, m_groups.size()).first->second);
      }
      if (std::string file = may_follow ? file_of_sequence(test, definition) : ""; !file.empty()) {
        m_places_by_file[{index, test.runner, lane, std::move(file)}].push_back(m_ranked.size() - 1);
      }
      // The parts of an entry can follow each other even if no other entry may share their process.
      if (may_follow && test.split != Split::none && !test.is_split_by_suite()) {
        constexpr size_t k_level_of_parts = std::numeric_limits<size_t>::max();
        const auto key = std::tuple(&definition, test.runner, lane, k_level_of_parts, test.id);
        entry.affinity_groups.insert(entry.affinity_groups.begin(),
                                     m_groups.emplace(key, m_groups.size()).first->second);
      }
    }
  }

  // Tests share a lane if they have the same pool, serial group and demand, and fit each initial host in the
  // same way.
  size_t lane_for(const Requirement& requirement) {
    Lane lane{.memory_mib = memory_to_share(*requirement.test, requirement.demand, m_may_share_gpus)};
    // An entry of a suite that runs in one piece cannot share its locks and fixtures with the others.
    const PlannedTest& test = *requirement.test;
    if (!requirement.stage->parallel ||
        (selects_from_suite(test.runner->kind) && !test.is_split_by_suite())) {
      lane.serial_group = static_cast<size_t>(requirement.stage - m_plan.catalog->definitions.data());
    }
    std::vector<std::optional<Fit>> fits(m_hosts.size());
    std::ranges::transform(m_hosts, fits.begin(),
                           [&](const KnownHost& host) { return fit_on(host, requirement); });
    std::vector<size_t>& of_pool = pools[requirement.pool].lanes;
    for (const size_t i : of_pool) {
      const Requirement& other = requirements[i];
      if (lanes[i] == lane && other.demand == requirement.demand &&
          checks_whole_node(*other.stage) == checks_whole_node(*requirement.stage) && m_fits[i] == fits) {
        return i;
      }
    }
    of_pool.push_back(lanes.size());
    lanes.push_back(lane);
    requirements.push_back(requirement);
    m_fits.push_back(std::move(fits));
    return lanes.size() - 1;
  }

  const Plan& m_plan;
  bool m_may_share_gpus;
  std::vector<KnownHost> m_hosts;
  std::vector<std::vector<std::optional<Fit>>> m_fits;  // by lane, then by host
  std::vector<QueuedEntry> m_in_plan_order;
  std::vector<RankedEntry> m_ranked;
  std::map<std::tuple<const StageDefinition*, const Runner*, size_t, size_t, std::string>, size_t> m_groups;
  // The keys are a stage, a runner, a lane and a file.
  std::map<std::tuple<size_t, const Runner*, size_t, std::string>, std::vector<size_t>> m_places_by_file;
};

UnitQueue::UnitQueue(const Plan& plan, const Executor& executor, bool may_share_gpus)
    : UnitQueue(Builder(plan, executor, may_share_gpus)) {}

UnitQueue::UnitQueue(Builder builder)
    : m_plan(builder.plan()),
      m_may_share_gpus(builder.may_share_gpus()),
      m_pools(std::move(builder.pools)),
      m_requirements(std::move(builder.requirements)),
      m_entries(std::move(builder.entries)),
      m_entry_of(std::move(builder.entry_of)),
      m_waiting_in_group(builder.group_count()),
      m_sequences(builder.sequence_count),
      m_packer(std::move(builder.lanes), std::move(builder.units)) {
  for (const KnownHost& known : builder.known_hosts()) {
    add_host(known.host);
  }
  for (QueuedEntry& entry : m_entries) {
    entry.can_be_placed = pool_of_lane(entry.home.lane) || m_packer.has_host_for(entry.home.lane);
  }
}

bool UnitQueue::may_overlap(UnitId entry) const {
  const size_t lane = home_of(entry).lane;
  return !m_packer.lane(lane).serial_group &&
         (pool_of_lane(lane) || planned(entry).has_case_rules || m_packer.most_at_once(lane) > 1);
}

void UnitQueue::add_part(UnitId part, Seconds estimate, const PartRule& rule) {
  const PlannedTest& test = planned(part);
  Home home = m_entries[part.entry].home;
  Lane lane = m_packer.lane(home.lane);
  if (rule.demand || test.is_split_by_suite()) {
    home.demand = rule.demand.value_or(home.demand);
    lane.memory_mib = memory_to_share(test, home.demand, m_may_share_gpus);
    if (test.is_split_by_suite()) {
      add_suite_rule(lane, rule, test.runner->dir);
    }
    home.lane = variant_lane(part, lane, home.demand, {});
    m_homes_of_parts[part] = home;
  }
  m_packer.add_part(part, {home.lane, estimate});
}

UnitQueue::Sequence* UnitQueue::sequence_of(UnitId unit) {
  const auto& index = m_entries[unit.entry].sequence;
  return index && unit.part == 0 ? &m_sequences[*index] : nullptr;
}

void UnitQueue::offer_first(Sequence& sequence) {
  const auto first = sequence.assigned == 0 && !sequence.waiting.empty()
                         ? std::optional(sequence.waiting.begin()->second)
                         : std::nullopt;
  if (const auto before = std::exchange(sequence.offered, first); before != first) {
    if (before) {
      withdraw(*before);
    }
    if (first) {
      offer(*first, false);
    }
  }
}

// A retry runs alone in a new process, so it leaves its sequence.
void UnitQueue::enqueue(UnitId unit, bool fresh) {
  if (Sequence* sequence = fresh ? nullptr : sequence_of(unit)) {
    sequence->waiting.emplace(test_of(unit).test, unit);
    offer_first(*sequence);
  } else {
    offer(unit, fresh);
  }
}

void UnitQueue::dequeue(UnitId unit) {
  withdraw(unit);
  if (Sequence* sequence = sequence_of(unit)) {
    sequence->waiting.erase(test_of(unit).test);
    offer_first(*sequence);
  }
}

void UnitQueue::count_assigned(UnitId unit, int change) {
  if (Sequence* sequence = sequence_of(unit)) {
    sequence->assigned += change;
    offer_first(*sequence);
  }
}

std::optional<UnitId> UnitQueue::follower(UnitId unit) const {
  const auto& index = m_entries[unit.entry].sequence;
  if (!index || unit.part != 0) {
    return std::nullopt;
  }
  const auto next = m_sequences[*index].waiting.upper_bound(test_of(unit).test);
  return next == m_sequences[*index].waiting.end() ? std::nullopt : std::optional(next->second);
}

std::vector<UnitId> UnitQueue::backlog(const std::vector<size_t>& lanes) const {
  std::vector<UnitId> offered;
  for (const size_t lane : lanes) {
    offered.insert(offered.end(), m_packer.waiting(lane).begin(), m_packer.waiting(lane).end());
  }
  std::ranges::sort(offered);
  std::vector<UnitId> units;
  for (const UnitId unit : offered) {
    const auto& index = m_entries[unit.entry].sequence;
    if (!index || m_sequences[*index].offered != unit) {
      units.push_back(unit);
      continue;
    }
    for (const auto& [position, member] : m_sequences[*index].waiting) {
      units.push_back(member);
    }
  }
  return units;
}

void UnitQueue::offer(UnitId unit, bool fresh) {
  m_packer.enqueue(unit);
  if (fresh) {
    return;
  }
  for (const size_t group : m_entries[unit.entry].affinity_groups) {
    m_waiting_in_group[group][demand_of(unit)].insert(unit);
  }
}

void UnitQueue::withdraw(UnitId unit) {
  m_packer.dequeue(unit);
  for (const size_t group : m_entries[unit.entry].affinity_groups) {
    m_waiting_in_group[group][demand_of(unit)].erase(unit);
  }
}

std::optional<Placement> UnitQueue::successor(const Placement& running, const std::set<UnitId>& done,
                                              Seconds now) {
  if (const auto next = follower(running.unit); next && !done.contains(*next)) {
    Placement placement = running;
    placement.unit = *next;
    return placement;
  }
  std::vector<UnitId> candidates;
  for (const size_t group : m_entries[running.unit.entry].affinity_groups) {
    const auto& waiting = m_waiting_in_group[group][demand_of(running.unit)];
    const auto found = std::ranges::find_if(waiting, [&](UnitId unit) { return !done.contains(unit); });
    if (found != waiting.end()) {
      candidates.push_back(*found);
    }
  }
  for (const UnitId unit : candidates) {
    const UnitId first = *m_packer.waiting(m_packer.unit(unit).lane).begin();
    const bool first_matters_more =
        (m_entries[first.entry].urgent && !m_entries[unit.entry].urgent) ||
        is_worth_a_restart(m_packer.unit(first).estimate, m_packer.unit(unit).estimate);
    if (!done.contains(first) && first_matters_more) {
      continue;
    }
    if (const auto placement = m_packer.take_over(running, unit, now)) {
      return placement;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
