#include "schedule/unit_queue.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "plan/hardware.hpp"
#include "plan/pytest_entry.hpp"
#include "schedule/start_order.hpp"

namespace proctor {
namespace {

// Stages that others wait for, then tests that failed last time, then the rest.
enum Tier { k_needed, k_failed_recently, k_ordinary };

// A worker gives up its fixtures for another stage's test only when that one is this much longer than
// its own next: started late, it would decide when the run ends.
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

Devices suitable_devices(const StageDefinition& stage, const std::vector<Gpu>& gpus) {
  Devices devices;
  for (size_t i = 0; i < gpus.size(); ++i) {
    devices[i] = suits(gpus[i], stage);
  }
  return devices;
}

Devices without_skipped(Devices devices, const PlannedTest& test, const std::vector<Gpu>& gpus) {
  for (size_t i = 0; i < gpus.size() && !test.device_waivers.empty(); ++i) {
    const auto& waiver = test.waiver_on(gpus[i].sm());
    devices[i] = devices[i] && !is_skip(waiver);
  }
  return devices;
}

size_t lane_index(std::vector<Lane>& lanes, const Lane& wanted) {
  // From the back, where the lane of the stage at hand is.
  for (size_t i = lanes.size(); i-- > 0;) {
    if (lanes[i].suitable == wanted.suitable && lanes[i].width == wanted.width &&
        lanes[i].serial_group == wanted.serial_group && lanes[i].pool == wanted.pool) {
      return i;
    }
  }
  lanes.push_back(wanted);
  return lanes.size() - 1;
}

// The class, the file, and everything; none for an entry that cannot share a process.
std::vector<std::string> family_names(const PlannedTest& test) {
  if (!test.may_share_process()) {
    return {};
  }
  const std::string target = parse_pytest_entry(test.id)->targets.front();
  return {target.substr(0, target.rfind("::", target.find('['))), target_path(target), ""};
}

}  // namespace

struct TestQueue::Layout {
  std::vector<Item> items;
  std::vector<Lane> lanes;
  std::vector<Job> jobs;
  std::vector<std::vector<size_t>> job_of;
  size_t families = 0;
};

TestQueue::Layout TestQueue::lay_out(const Plan& plan, const Allocator& allocator, Capacity capacity) {
  const std::vector<Gpu>& gpus = allocator.gpus();
  std::set<size_t> needed;
  for (const PlannedStage& stage : plan.stages) {
    needed.insert(stage.needs.begin(), stage.needs.end());
  }
  const Seconds overall_mean = mean_estimate(plan);
  Layout layout;
  std::vector<Item> items;
  std::vector<RankedJob> ranked;
  std::map<std::tuple<const StageDefinition*, const Runner*, size_t, size_t, std::string>, size_t> families;
  for (size_t s = 0; s < plan.stages.size(); ++s) {
    const PlannedStage& stage = plan.stages[s];
    const StageDefinition& definition = *stage.definition;
    const Devices suitable = suitable_devices(definition, gpus);
    const auto running = std::ranges::count(stage.tests, false, &PlannedTest::always_skipped);
    const Seconds mean =
        running > 0 && stage.estimate() ? *stage.estimate() / static_cast<double>(running) : overall_mean;
    // A launcher cannot be told which GPUs to use, so a multi-node test has all of this machine's.
    const auto pool = allocator.pool_of(s);
    const size_t width = pool                   ? 0
                         : definition.nodes > 1 ? suitable.count()
                                                : static_cast<size_t>(definition.gpus);
    layout.job_of.emplace_back(stage.tests.size());
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      const PlannedTest& test = stage.tests[t];
      Lane wanted{without_skipped(suitable, test, gpus), width, std::nullopt, pool};
      if (!definition.parallel) {
        wanted.serial_group = static_cast<size_t>(&definition - plan.catalog->definitions.data());
      }
      const size_t lane = lane_index(layout.lanes, wanted);
      const Tier tier = needed.contains(s) ? k_needed : test.failed_recently ? k_failed_recently : k_ordinary;
      const Seconds estimate = test.always_skipped() ? Seconds(0) : test.estimate.value_or(mean);
      ranked.push_back({{lane, estimate}, tier, test.estimate.has_value()});
      Item& item = items.emplace_back(Item{.test = {s, t}, .urgent = tier != k_ordinary});
      const bool may_follow = definition.nodes == 1 && (!pool || test.device_waivers.empty());
      for (std::string& name : may_follow ? family_names(test) : std::vector<std::string>{}) {
        const auto key = std::tuple(&definition, test.runner, lane, item.families.size(), std::move(name));
        item.families.push_back(families.emplace(key, families.size()).first->second);
      }
    }
  }
  layout.families = families.size();
  for (const size_t place : start_order(layout.lanes, ranked, capacity)) {
    layout.job_of[items[place].test.stage][items[place].test.test] = layout.items.size();
    layout.items.push_back(std::move(items[place]));
    layout.jobs.push_back(ranked[place].job);
  }
  return layout;
}

TestQueue::TestQueue(const Plan& plan, const Allocator& allocator, Capacity capacity)
    : TestQueue(lay_out(plan, allocator, capacity), capacity) {}

TestQueue::TestQueue(Layout layout, Capacity capacity)
    : m_items(std::move(layout.items)),
      m_job_of(std::move(layout.job_of)),
      m_families(layout.families),
      m_packer(std::move(layout.lanes), std::move(layout.jobs), capacity) {}

bool TestQueue::has_devices(TestRef test) const {
  const Lane& lane = m_packer.lanes()[m_packer.job(job_of(test)).lane];
  return lane.suitable.count() >= lane.width;
}

void TestQueue::enqueue(size_t job, bool fresh) {
  m_packer.enqueue(job);
  for (const size_t family : fresh ? std::vector<size_t>{} : m_items[job].families) {
    m_families[family].insert(job);
  }
}

void TestQueue::dequeue(size_t job) {
  m_packer.dequeue(job);
  for (const size_t family : m_items[job].families) {
    m_families[family].erase(job);
  }
}

std::optional<size_t> TestQueue::successor(const Packer::Start& running, const std::set<size_t>& done,
                                           Seconds now, const Devices& withheld) {
  std::vector<size_t> candidates;
  for (const size_t family : m_items[running.job].families) {
    const auto& waiting = m_families[family];
    const auto found = std::ranges::find_if(waiting, [&](size_t job) { return !done.contains(job); });
    if (found != waiting.end()) {
      candidates.push_back(*found);
    }
  }
  if (candidates.empty()) {
    return std::nullopt;
  }
  const size_t first = *m_packer.waiting(m_packer.job(running.job).lane).begin();
  for (const size_t job : candidates) {
    const bool outranked = !done.contains(first) && ((m_items[first].urgent && !m_items[job].urgent) ||
                                                     m_packer.job(first).estimate >
                                                         2 * m_packer.job(job).estimate + k_worth_a_restart);
    if (!outranked && m_packer.may_succeed(running, job, now, withheld)) {
      return job;
    }
  }
  return std::nullopt;
}

}  // namespace proctor
