#include "schedule/part_order.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

namespace proctor {
namespace {

// A part is long if it takes this much time, and this many times as long as the average part.
constexpr Seconds k_shortest_long_part{0.5};
constexpr double k_times_the_average = 1.5;

}  // namespace

std::vector<Seconds> estimate_parts(
    const Parts& parts, Seconds entry_estimate,
    const std::function<std::optional<Seconds>(const std::string&)>& duration_of) {
  size_t names = 0;
  std::ranges::for_each(parts, [&](const auto& part) { names += part.size(); });
  const Seconds share = entry_estimate / static_cast<double>(std::max<size_t>(names, 1));
  std::vector<Seconds> estimates(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    for (const std::string& name : parts[i]) {
      estimates[i] += duration_of(name).value_or(share);
    }
  }
  return estimates;
}

std::vector<size_t> long_parts_first(const std::vector<Seconds>& estimates) {
  const Seconds average = std::accumulate(estimates.begin(), estimates.end(), Seconds(0)) /
                          static_cast<double>(std::max<size_t>(estimates.size(), 1));
  const Seconds threshold = std::max(k_shortest_long_part, average * k_times_the_average);
  std::vector<size_t> order(estimates.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{},
                           [&](size_t i) { return estimates[i] < threshold ? Seconds(0) : estimates[i]; });
  return order;
}

void large_parts_first(std::vector<size_t>& order, const std::vector<GpuDemand>& demands) {
  std::ranges::stable_sort(order, std::greater{}, [&](size_t part) {
    return std::pair(demands[part].gpus.value_or(std::numeric_limits<int>::max()),
                     demands[part].memory_mib.value_or(std::numeric_limits<long long>::max()));
  });
}

}  // namespace proctor
