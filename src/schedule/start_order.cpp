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
// The search may simulate this many starts for each second that the run is expected to take, up to a
// cap. At about a microsecond for each, that is a small share of what it saves.
constexpr double k_starts_per_second = 2500;
constexpr double k_most_starts = 300'000;
// Starting the tests with the most GPUs first suffers least from wrong estimates, so another order is taken
// only if it is clearly better.
constexpr double k_worthwhile = 0.995;

int rank_of(Priority priority) {
  switch (priority) {
    case Priority::needed_by_another_stage:
      return 0;
    case Priority::failed_recently:
      return 1;
    case Priority::ordinary:
      break;
  }
  return 2;
}

// The time at which a Packer would finish if each entry took exactly its estimate.
Seconds simulate(const std::vector<Lane>& lanes, const std::vector<QueuedUnit>& entries,
                 const std::vector<HostCapacity>& hosts) {
  Packer packer(lanes, entries);
  std::ranges::for_each(hosts, [&](const HostCapacity& host) { packer.add_host(host); });
  for (size_t entry = 0; entry < entries.size(); ++entry) {
    packer.enqueue({entry});
  }
  std::multimap<Seconds, Placement> ends;
  Seconds now{};
  while (true) {
    while (const auto placement = packer.choose(now)) {
      packer.dequeue(placement->unit);
      packer.occupy(*placement, now);
      ends.emplace(now + packer.unit(placement->unit).estimate, *placement);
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
  OrderSearch(const std::vector<Lane>& lanes, const std::vector<RankedEntry>& entries,
              const std::vector<HostCapacity>& hosts)
      : m_lanes(lanes),
        m_entries(entries),
        m_hosts(hosts),
        m_widths(lanes.size()),
        m_lengths(entries.size()) {
    for (const HostCapacity& host : hosts) {
      m_gpus += host.gpus;
      for (size_t lane = 0; lane < lanes.size(); ++lane) {
        m_widths[lane] = std::max(m_widths[lane], host.fits[lane].value_or(Fit{}).width);
      }
    }
    m_one_slot = hosts.size() == 1 && hosts.front().slots == 1;
    const bool one_cpu_slot = hosts.size() == 1 && hosts.front().cpu_slots == 1;
    // An entry of a serial group counts as long as itself and all that must run after it.
    std::map<size_t, Seconds> chains;
    for (size_t place = entries.size(); place-- > 0;) {
      const auto& group = lanes[entries[place].unit.lane].serial_group;
      const Seconds estimate = entries[place].unit.estimate;
      const bool one_at_a_time = m_one_slot || (width(place) == 0 ? one_cpu_slot : m_gpus == 1);
      const Seconds length = group ? chains[*group] += estimate : estimate;
      m_lengths[place] = one_at_a_time || length < k_noise ? 0 : length.count();
    }
  }

  Order best() {
    Order all(m_entries.size());
    std::iota(all.begin(), all.end(), 0);
    if (m_one_slot) {
      return sorted(all, [](double, double) { return 0; });
    }
    all = sorted(all, [](double width, double length) { return std::pair(width, length); });
    Order on_gpus;
    std::ranges::copy_if(all, std::back_inserter(on_gpus), [&](size_t place) { return width(place) > 0; });
    const bool any_estimate =
        std::ranges::any_of(on_gpus, [&](size_t place) { return m_entries[place].estimated; });
    if (m_gpus > 1 && any_estimate) {
      on_gpus = improved(on_gpus);
    }
    auto next = on_gpus.begin();
    for (size_t& place : all) {
      place = width(place) > 0 ? *next++ : place;
    }
    return all;
  }

 private:
  size_t width(size_t place) const { return m_widths[m_entries[place].unit.lane]; }

  Order sorted(Order order, const auto& weight) const {
    const auto weight_of = [&](size_t place) {
      return weight(static_cast<double>(width(place)), m_lengths[place]);
    };
    std::ranges::sort(order, [&](size_t a, size_t b) {
      return std::tuple(rank_of(m_entries[a].priority), weight_of(b), a) <
             std::tuple(rank_of(m_entries[b].priority), weight_of(a), b);
    });
    return order;
  }

  Seconds finish(const Order& order) const {
    std::vector<QueuedUnit> entries(order.size());
    std::ranges::transform(order, entries.begin(), [&](size_t place) { return m_entries[place].unit; });
    return simulate(m_lanes, entries, m_hosts);
  }

  Seconds lower_bound(const Order& order) const {
    Seconds work{};
    Seconds longest{};
    for (const size_t place : order) {
      work += m_entries[place].unit.estimate * static_cast<double>(width(place));
      longest = std::max(longest, m_entries[place].unit.estimate);
    }
    return std::max(longest, work / static_cast<double>(m_gpus));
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
      const auto movable = [&](size_t at) { return !m_lanes[m_entries[best[at]].unit.lane].serial_group; };
      if (m_entries[best[a]].priority == m_entries[best[b]].priority && movable(a) && movable(b)) {
        Order order = best;
        std::swap(order[a], order[b]);
        consider(std::move(order));
      }
    }
    return best_finish < baseline * k_worthwhile ? best : widest_first;
  }

  const std::vector<Lane>& m_lanes;
  const std::vector<RankedEntry>& m_entries;
  const std::vector<HostCapacity>& m_hosts;
  size_t m_gpus = 0;
  bool m_one_slot = false;
  std::vector<size_t> m_widths;  // by lane
  std::vector<double> m_lengths;
};

}  // namespace

std::vector<size_t> start_order(const std::vector<Lane>& lanes, const std::vector<RankedEntry>& entries,
                                const std::vector<HostCapacity>& hosts) {
  return OrderSearch(lanes, entries, hosts).best();
}

}  // namespace proctor
