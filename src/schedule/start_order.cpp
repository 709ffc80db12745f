#include "schedule/start_order.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <random>
#include <tuple>

namespace proctor {
namespace {

using Order = std::vector<size_t>;

// Differences below this are noise, and must not shuffle the list's order from run to run.
constexpr Seconds k_noise{0.05};
// The search may simulate this many job starts for each second that the run is expected to take, up to a
// cap. At about a microsecond for each, that is a small share of what it saves.
constexpr double k_starts_per_second = 2500;
constexpr double k_most_starts = 300'000;
// Widest first suffers least from wrong estimates, so another order has to be clearly better.
constexpr double k_worthwhile = 0.995;

// When a Packer would finish if `jobs` took exactly their estimates.
Seconds simulate(const std::vector<Lane>& lanes, const std::vector<Job>& jobs, Capacity capacity) {
  Packer packer(lanes, jobs, capacity);
  for (size_t job = 0; job < jobs.size(); ++job) {
    packer.enqueue(job);
  }
  std::multimap<Seconds, Packer::Start> ends;
  Seconds now{};
  while (true) {
    while (const auto start = packer.choose(now, {})) {
      packer.dequeue(start->job);
      packer.occupy(*start, now);
      ends.emplace(now + jobs[start->job].estimate, *start);
    }
    if (ends.empty()) {
      return now;
    }
    now = ends.begin()->first;
    packer.vacate(ends.begin()->second);
    ends.erase(ends.begin());
  }
}

class OrderSearch {
 public:
  OrderSearch(const std::vector<Lane>& lanes, const std::vector<RankedJob>& jobs, Capacity capacity)
      : m_lanes(lanes), m_jobs(jobs), m_capacity(capacity), m_lengths(jobs.size()) {
    // A serial job is as long as the chain that it leads.
    std::map<size_t, Seconds> chains;
    for (size_t place = jobs.size(); place-- > 0;) {
      const Lane& lane = lanes[jobs[place].job.lane];
      const Seconds estimate = jobs[place].job.estimate;
      const bool one_at_a_time =
          capacity.tests == 1 || (lane.width == 0 ? capacity.cpu_tests : capacity.gpus) == 1;
      const Seconds length = lane.serial_group ? chains[*lane.serial_group] += estimate : estimate;
      m_lengths[place] = one_at_a_time || length < k_noise ? 0 : length.count();
    }
  }

  Order best() {
    Order all(m_jobs.size());
    std::iota(all.begin(), all.end(), 0);
    if (m_capacity.tests == 1) {
      return sorted(all, [](double, double) { return 0; });
    }
    all = sorted(all, [](double width, double length) { return std::pair(width, length); });
    Order on_gpus;
    std::ranges::copy_if(all, std::back_inserter(on_gpus), [&](size_t place) { return width(place) > 0; });
    const bool any_estimate =
        std::ranges::any_of(on_gpus, [&](size_t place) { return m_jobs[place].estimated; });
    if (m_capacity.gpus > 1 && any_estimate) {
      on_gpus = improved(on_gpus);
    }
    auto next = on_gpus.begin();
    for (size_t& place : all) {
      place = width(place) > 0 ? *next++ : place;
    }
    return all;
  }

 private:
  size_t width(size_t place) const { return m_lanes[m_jobs[place].job.lane].width; }

  Order sorted(Order order, const auto& weight) const {
    const auto weight_of = [&](size_t place) {
      return weight(static_cast<double>(width(place)), m_lengths[place]);
    };
    std::ranges::sort(order, [&](size_t a, size_t b) {
      return std::tuple(m_jobs[a].tier, weight_of(b), a) < std::tuple(m_jobs[b].tier, weight_of(a), b);
    });
    return order;
  }

  Seconds finish(const Order& order) const {
    std::vector<Job> jobs(order.size());
    std::ranges::transform(order, jobs.begin(), [&](size_t place) { return m_jobs[place].job; });
    return simulate(m_lanes, jobs, m_capacity);
  }

  Seconds lower_bound(const Order& order) const {
    Seconds work{};
    Seconds longest{};
    for (const size_t place : order) {
      work += m_jobs[place].job.estimate * static_cast<double>(width(place));
      longest = std::max(longest, m_jobs[place].job.estimate);
    }
    return std::max(longest, work / static_cast<double>(m_capacity.gpus));
  }

  Order improved(const Order& widest_first) const {
    const Seconds baseline = finish(widest_first);
    const Seconds good_enough = lower_bound(widest_first) / k_worthwhile;
    Order best = widest_first;
    Seconds best_finish = baseline;
    const auto consider = [&](Order order) {
      if (const Seconds end = finish(order); end < best_finish) {
        best = std::move(order);
        best_finish = end;
      }
    };
    if (baseline > good_enough) {
      consider(sorted(best, [](double, double length) { return length; }));
      consider(sorted(best, [](double width, double length) { return width * length; }));
    }
    const double starts = std::min(k_most_starts, baseline.count() * k_starts_per_second);
    std::minstd_rand random(1);
    for (auto tries = static_cast<size_t>(starts) / best.size(); tries > 0 && best_finish > good_enough;
         --tries) {
      const size_t a = random() % best.size();
      const size_t b = random() % best.size();
      const auto movable = [&](size_t at) { return !m_lanes[m_jobs[best[at]].job.lane].serial_group; };
      if (m_jobs[best[a]].tier == m_jobs[best[b]].tier && movable(a) && movable(b)) {
        Order order = best;
        std::swap(order[a], order[b]);
        consider(std::move(order));
      }
    }
    return best_finish < baseline * k_worthwhile ? best : widest_first;
  }

  const std::vector<Lane>& m_lanes;
  const std::vector<RankedJob>& m_jobs;
  Capacity m_capacity;
  std::vector<double> m_lengths;
};

}  // namespace

std::vector<size_t> start_order(const std::vector<Lane>& lanes, const std::vector<RankedJob>& jobs,
                                Capacity capacity) {
  return OrderSearch(lanes, jobs, capacity).best();
}

}  // namespace proctor
