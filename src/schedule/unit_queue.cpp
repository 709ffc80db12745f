#include "schedule/unit_queue.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <limits>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "plan/hardware.hpp"
#include "plan/pytest_entry.hpp"
#include "schedule/start_order.hpp"

namespace proctor {
namespace {

// A worker gives up its fixtures for an unrelated test only if that test is much longer than the worker's own
// next one. If such a test started late, it would decide when the run ends.
constexpr Seconds k_worth_a_restart{120};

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
// out to different machines, so in a stage that has them, the entries must be independent already.
std::string file_of_sequence(const PlannedTest& test, const StageDefinition& stage) {
  if (stage.shards || test.runner->split == Split::by_case || test.always_skipped() ||
      !test.may_share_process()) {
    return "";
  }
  const auto targets = parse_pytest_entry(test.id)->targets;
  return targets.size() == 1 && contains(targets.front(), "::") ? target_path(targets.front()) : "";
}

}  // namespace

std::optional<Fit> UnitQueue::fit_on(const Host& host, const Requirement& requirement) {
  if (host.pool != requirement.pool) {
    return std::nullopt;
  }
  Fit fit;
  size_t of_stage_type = 0;
  for (size_t i = 0; i < host.gpus.size(); ++i) {
    if (host.pool || suits(host.gpus[i], *requirement.stage)) {
      ++of_stage_type;
      // A pool cannot choose the GPUs that it gets, so there a test is waived when it is placed.
      fit.suitable[i] = host.pool || requirement.test->device_waivers.empty() ||
                        !is_skip(requirement.test->waiver_on(host.gpus[i]));
    }
  }
  // A launcher cannot be told which GPUs to use, so a multi-node test takes all of the host's.
  const auto wanted = static_cast<size_t>(requirement.stage->gpus);
  fit.width = requirement.stage->nodes > 1 || requirement.stage->takes_all_gpus() ? of_stage_type
              : host.pool ? std::min(wanted, of_stage_type)
                          : wanted;
  return fit;
}

HostCapacity UnitQueue::capacity_of(const Host& host, const std::vector<Requirement>& requirements) {
  HostCapacity capacity{host.id, host.gpus.size(), host.slots, host.cpu_slots};
  for (const Requirement& requirement : requirements) {
    capacity.fits.push_back(fit_on(host, requirement));
  }
  return capacity;
}

// Sorts the plan's tests into lanes and affinity groups, and puts them in start order.
class UnitQueue::Builder {
 public:
  Builder(const Plan& plan, const Executor& executor) : m_plan(plan), m_hosts(executor.initial_hosts()) {
    std::set<size_t> needed;
    for (const PlannedStage& stage : plan.stages) {
      needed.insert(stage.needs.begin(), stage.needs.end());
    }
    const Seconds overall_mean = mean_estimate(plan);
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      add_stage(stage, executor.pool_of(stage), needed.contains(stage), overall_mean);
    }
    for (const Host& host : m_hosts) {
      hosts.push_back(capacity_of(host, requirements));
    }
    const std::vector<RankedEntry> ranked = link_sequences();
    for (const size_t place : start_order(lanes, ranked, hosts)) {
      const TestRef test = m_in_plan_order[place].test;
      entry_of[test.stage][test.test] = entries.size();
      entries.push_back(std::move(m_in_plan_order[place]));
      units.push_back(m_ranked[place].unit);
    }
  }

  size_t group_count() const { return m_groups.size(); }

  std::vector<Lane> lanes;
  std::vector<Requirement> requirements;
  std::vector<HostCapacity> hosts;
  std::vector<QueuedEntry> entries;
  std::vector<QueuedUnit> units;
  std::vector<std::vector<size_t>> entry_of;
  size_t sequence_count = 0;

 private:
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
    std::optional<size_t> common_lane;  // of the tests that no waiver keeps off some GPUs
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      const PlannedTest& test = stage.tests[t];
      const bool is_common = test.device_waivers.empty();
      const bool in_common_lane = is_common && definition.nodes == 1;
      const size_t lane = in_common_lane && common_lane ? *common_lane : lane_for({&definition, &test, pool});
      common_lane = in_common_lane ? lane : common_lane;
      const Priority priority = needed                 ? Priority::needed_by_another_stage
                                : test.failed_recently ? Priority::failed_recently
                                                       : Priority::ordinary;
      const Seconds estimate = test.always_skipped() ? Seconds(0) : test.estimate.value_or(mean);
      m_ranked.push_back({{lane, estimate}, priority, test.estimate.has_value()});
      QueuedEntry& entry = m_in_plan_order.emplace_back(
          QueuedEntry{.test = {index, t}, .urgent = priority != Priority::ordinary});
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

  // Tests share a lane if they have the same pool and serial group, and fit each initial host in the same
  // way.
  size_t lane_for(const Requirement& requirement) {
    Lane lane;
    // An entry of a suite that runs in one piece cannot share its locks and fixtures with the others.
    const PlannedTest& test = *requirement.test;
    if (!requirement.stage->parallel ||
        (selects_from_suite(test.runner->kind) && !test.is_split_by_suite())) {
      lane.serial_group = static_cast<size_t>(requirement.stage - m_plan.catalog->definitions.data());
    }
    std::vector<std::optional<Fit>> fits(m_hosts.size());
    std::ranges::transform(m_hosts, fits.begin(),
                           [&](const Host& host) { return fit_on(host, requirement); });
    for (size_t i = 0; i < lanes.size(); ++i) {
      if (lanes[i].serial_group == lane.serial_group && requirements[i].pool == requirement.pool &&
          m_fits[i] == fits) {
        return i;
      }
    }
    lanes.push_back(lane);
    requirements.push_back(requirement);
    m_fits.push_back(std::move(fits));
    return lanes.size() - 1;
  }

  const Plan& m_plan;
  std::vector<Host> m_hosts;
  std::vector<std::vector<std::optional<Fit>>> m_fits;  // by lane, then by host
  std::vector<QueuedEntry> m_in_plan_order;
  std::vector<RankedEntry> m_ranked;
  std::map<std::tuple<const StageDefinition*, const Runner*, size_t, size_t, std::string>, size_t> m_groups;
  // The keys are a stage, a runner, a lane and a file.
  std::map<std::tuple<size_t, const Runner*, size_t, std::string>, std::vector<size_t>> m_places_by_file;
};

UnitQueue::UnitQueue(const Plan& plan, const Executor& executor) : UnitQueue(Builder(plan, executor)) {}

UnitQueue::UnitQueue(Builder builder)
    : m_requirements(std::move(builder.requirements)),
      m_entries(std::move(builder.entries)),
      m_entry_of(std::move(builder.entry_of)),
      m_waiting_in_group(builder.group_count()),
      m_sequences(builder.sequence_count),
      m_packer(std::move(builder.lanes), std::move(builder.units)) {
  for (HostCapacity& host : builder.hosts) {
    m_packer.add_host(std::move(host));
  }
}

bool UnitQueue::can_be_placed(TestRef test) const {
  const size_t lane = m_packer.unit(whole_entry(test)).lane;
  return pool_of_lane(lane) || m_packer.has_host_for(lane);
}

bool UnitQueue::may_overlap(UnitId entry) const {
  const size_t lane = m_packer.unit(entry).lane;
  return !m_packer.lane(lane).serial_group && (pool_of_lane(lane) || m_packer.most_at_once(lane) > 1);
}

void UnitQueue::add_part(UnitId part, Seconds estimate, const PlannedTest& test, const PartRule& rule) {
  const size_t entry_lane = m_packer.unit({part.entry}).lane;
  if (!test.is_split_by_suite()) {
    m_packer.add_part(part, {entry_lane, estimate});
    return;
  }
  // Locks belong to the build folder, so they also hold between stages.
  const auto lock = [&](std::string_view kind, const std::string& name = "") {
    return fmt::format("{}\n{}\n{}", test.runner->dir, kind, name);
  };
  Lane lane{.serial_group = m_packer.lane(entry_lane).serial_group,
            .takes = {lock(rule.serial ? "serial" : "ordinary")},
            .waits_for = {lock("serial")},
            .slots = static_cast<size_t>(std::max(rule.processors, 1)),
            .alone = rule.serial};
  if (rule.serial) {
    lane.waits_for.push_back(lock("ordinary"));
  }
  for (const std::string& name : rule.locks) {
    lane.takes.push_back(lock("named", name));
    lane.waits_for.push_back(lane.takes.back());
  }
  const auto [known, is_new] = m_lanes_of_parts.try_emplace({entry_lane, lane});
  if (is_new) {
    known->second = m_packer.add_lane(std::move(lane), entry_lane);
    m_requirements.push_back(m_requirements[entry_lane]);
  }
  m_packer.add_part(part, {known->second, estimate});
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

std::vector<UnitId> UnitQueue::backlog(size_t lane) const {
  std::vector<UnitId> units;
  for (const UnitId unit : m_packer.waiting(lane)) {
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
    m_waiting_in_group[group].insert(unit);
  }
}

void UnitQueue::withdraw(UnitId unit) {
  m_packer.dequeue(unit);
  for (const size_t group : m_entries[unit.entry].affinity_groups) {
    m_waiting_in_group[group].erase(unit);
  }
}

std::optional<UnitId> UnitQueue::successor(const Placement& running, const std::set<UnitId>& done,
                                           Seconds now) {
  if (const auto next = follower(running.unit); next && !done.contains(*next)) {
    return next;
  }
  std::vector<UnitId> candidates;
  for (const size_t group : m_entries[running.unit.entry].affinity_groups) {
    const auto& waiting = m_waiting_in_group[group];
    const auto found = std::ranges::find_if(waiting, [&](UnitId unit) { return !done.contains(unit); });
    if (found != waiting.end()) {
      candidates.push_back(*found);
    }
  }
  if (candidates.empty()) {
    return std::nullopt;
  }
  const UnitId first = *m_packer.waiting(m_packer.unit(running.unit).lane).begin();
  for (const UnitId unit : candidates) {
    const bool first_matters_more =
        (m_entries[first.entry].urgent && !m_entries[unit.entry].urgent) ||
        m_packer.unit(first).estimate > 2 * m_packer.unit(unit).estimate + k_worth_a_restart;
    if ((done.contains(first) || !first_matters_more) && m_packer.may_take_over(running, unit, now)) {
      return unit;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
