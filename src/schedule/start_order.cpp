#include "schedule/start_order.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <random>
#include <span>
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
// With many units on each device, a start takes this many times as long to simulate.
constexpr double k_cost_of_sharing = 4;
// Starting the tests with the most GPUs first suffers least from wrong estimates, so another order is taken
// only if it is clearly better.
constexpr double k_worthwhile = 0.995;
// What an order wastes is mostly at its end, where the GPUs run out of tests one by one. So this many tests
// for each GPU get a second search. It swaps only tests of about the same length, which does little harm
// if the estimates are wrong.
constexpr size_t k_last_tests_per_gpu = 3;
constexpr double k_share_for_the_end = 0.15;
constexpr double k_even_enough = 1.001;
constexpr double k_alike = 1.3;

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

// A Packer whose units take exactly their estimates.
class Simulation {
 public:
  Simulation(const std::vector<Lane>& lanes, const std::vector<QueuedUnit>& entries,
             const std::vector<HostCapacity>& hosts)
      : m_packer(lanes, entries), m_waiting(entries.size()) {
    std::ranges::for_each(hosts, [&](const HostCapacity& host) { m_packer.add_host(host); });
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      m_packer.enqueue({entry});
    }
  }

  // The unit comes after all others.
  void append(const QueuedUnit& unit) {
    const UnitId id{SIZE_MAX, ++m_appended};
    m_packer.add_part(id, unit);
    m_packer.enqueue(id);
    ++m_waiting;
  }

  void start_all() {
    while (m_waiting > 0) {
      if (const auto placement = m_packer.choose(m_now)) {
        const Seconds end = m_now + m_packer.unit(placement->unit).estimate;
        m_packer.dequeue(placement->unit);
        m_packer.occupy(*placement, m_now);
        m_ends.emplace(end, *placement);
        --m_waiting;
      } else if (m_ends.empty()) {
        return;
      } else {
        m_now = m_ends.begin()->first;
        m_packer.vacate(m_ends.begin()->second);
        m_ends.erase(m_ends.begin());
      }
    }
  }

  Seconds finish() {
    start_all();
    return m_ends.empty() ? m_now : m_ends.rbegin()->first;
  }

 private:
  Packer m_packer;
  size_t m_waiting;
  size_t m_appended = 0;
  std::multimap<Seconds, Placement> m_ends;
  Seconds m_now{};
};

// For a unit that shares a device, this is a fraction.
double width_on(const HostCapacity& host, const Lane& lane, const Fit& fit) {
  if (fit.width != 1 || lane.memory_mib == 0 || fit.suitable.none()) {
    return static_cast<double>(fit.width);
  }
  const long long device = host.shareable_mib[first_device(fit.suitable)];
  return static_cast<double>(lane.memory_mib) / static_cast<double>(std::max(device, lane.memory_mib));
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
      for (const auto& [lane, fit] : host.fits) {
        m_widths[lane] = std::max(m_widths[lane], width_on(host, lanes[lane], fit));
      }
    }
    m_has_sharers = std::ranges::any_of(m_widths, [](double width) { return width > 0 && width < 1; });
    m_one_slot = hosts.size() == 1 && hosts.front().slots == 1;
    const bool one_cpu_slot = hosts.size() == 1 && hosts.front().cpu_slots == 1;
    // An entry of a serial group counts as long as itself and all that must run after it.
    std::map<size_t, Seconds> chains;
    for (size_t place = entries.size(); place-- > 0;) {
      const auto& group = lanes[entries[place].unit.lane].serial_group;
      const Seconds estimate = entries[place].unit.estimate;
      const bool one_at_a_time =
          m_one_slot || (width(place) == 0 ? one_cpu_slot : m_gpus == 1 && !m_has_sharers);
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
    if ((m_gpus > 1 || m_has_sharers) && any_estimate) {
      on_gpus = with_even_end(improved(on_gpus));
    }
    auto next = on_gpus.begin();
    for (size_t& place : all) {
      place = width(place) > 0 ? *next++ : place;
    }
    return all;
  }

 private:
  double width(size_t place) const { return m_widths[m_entries[place].unit.lane]; }

  Order sorted(Order order, const auto& weight) const {
    const auto weight_of = [&](size_t place) { return weight(width(place), m_lengths[place]); };
    std::ranges::sort(order, [&](size_t a, size_t b) {
      return std::tuple(rank_of(m_entries[a].priority), weight_of(b), a) <
             std::tuple(rank_of(m_entries[b].priority), weight_of(a), b);
    });
    return order;
  }

  Simulation simulation_of(std::span<const size_t> order) const {
    std::vector<QueuedUnit> entries(order.size());
    std::ranges::transform(order, entries.begin(), [&](size_t place) { return m_entries[place].unit; });
    return {m_lanes, entries, m_hosts};
  }

  Seconds finish(const Order& order) const { return simulation_of(order).finish(); }

  double starts_to_simulate(Seconds run) const {
    return std::min(k_most_starts, run.count() * k_starts_per_second) /
           (m_has_sharers ? k_cost_of_sharing : 1);
  }

  bool may_swap(size_t a, size_t b) const {
    return m_entries[a].priority == m_entries[b].priority && !m_lanes[m_entries[a].unit.lane].serial_group &&
           !m_lanes[m_entries[b].unit.lane].serial_group;
  }

  Seconds lower_bound(const Order& order) const {
    Seconds work{};
    Seconds longest{};
    for (const size_t place : order) {
      work += m_entries[place].unit.estimate * width(place);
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
    // Small sharers fill a device evenly in any order, so among them a long one matters more than a large
    // one.
    if (baseline > good_enough && m_has_sharers) {
      for (const double power : {0.0, 0.3}) {
        consider(sorted(best, [&](double width, double length) {
          return std::pair(std::floor(width), length * std::pow(width, power));
        }));
      }
    }
    const double starts = starts_to_simulate(baseline);
    std::minstd_rand random(1);
    for (auto tries = static_cast<size_t>(starts) / best.size(); tries > 0 && best_finish > good_enough;
         --tries) {
      const size_t a = random() % best.size();
      const size_t b = random() % best.size();
      if (may_swap(best[a], best[b])) {
        Order order = best;
        std::swap(order[a], order[b]);
        consider(std::move(order));
      }
    }
    return best_finish < baseline * k_worthwhile ? best : widest_first;
  }

  Order with_even_end(const Order& order) const {
    const size_t count = std::min(order.size(), k_last_tests_per_gpu * m_gpus);
    const size_t first = order.size() - count;
    Simulation before = simulation_of(std::span(order).first(first));
    before.start_all();
    const auto finish_of_end = [&](const Order& candidate) {
      Simulation rest = before;
      for (size_t at = first; at < candidate.size(); ++at) {
        rest.append(m_entries[candidate[at]].unit);
      }
      return rest.finish();
    };
    const Seconds good_enough = lower_bound(order) * k_even_enough;
    Order best = order;
    Seconds best_finish = finish_of_end(best);
    std::minstd_rand random(1);
    for (auto tries = static_cast<size_t>(starts_to_simulate(best_finish) * k_share_for_the_end) / count;
         tries > 0 && best_finish > good_enough; --tries) {
      size_t& a = best[first + random() % count];
      size_t& b = best[first + random() % count];
      const auto [shorter, longer] = std::minmax(m_lengths[a], m_lengths[b]);
      if (a == b || width(a) != width(b) || longer > shorter * k_alike || !may_swap(a, b)) {
        continue;
      }
      std::swap(a, b);
      if (const Seconds end = finish_of_end(best); end < best_finish) {
        best_finish = end;
      } else {
        std::swap(a, b);
      }
    }
    // Above, none of the last tests could fill a gap before the others had started.
    return best != order && finish(best) < finish(order) ? best : order;
  }

  const std::vector<Lane>& m_lanes;
  const std::vector<RankedEntry>& m_entries;
  const std::vector<HostCapacity>& m_hosts;
  size_t m_gpus = 0;
  bool m_one_slot = false;
  bool m_has_sharers = false;
  std::vector<double> m_widths;  // by lane
  std::vector<double> m_lengths;
};

}  // namespace

std::vector<size_t> start_order(const std::vector<Lane>& lanes, const std::vector<RankedEntry>& entries,
                                const std::vector<HostCapacity>& hosts) {
  return OrderSearch(lanes, entries, hosts).best();
}

}  // namespace proctor
