#include "record/metric_direction.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.hpp"

namespace proctor {
namespace {

bool is_time(std::string_view unit) {
  // Both the micro sign and the Greek letter are in use.
  constexpr std::array k_times{"ns",   "us",         "\u00b5s",     "\u03bcs",     "ms",   "nsec", "usec",
                               "msec", "nanosecond", "microsecond", "millisecond", "s",    "sec",  "second",
                               "min",  "minute",     "h",           "hour",        "cycle"};
  return std::ranges::count(k_times, unit) > 0 ||
         (unit.ends_with('s') && std::ranges::count(k_times, unit.substr(0, unit.size() - 1)) > 0);
}

bool is_size(std::string_view unit) {
  constexpr std::array k_sizes{"b", "bytes", "kb", "kib", "mb", "mib", "gb", "gib", "tb", "tib"};
  return std::ranges::count(k_sizes, unit) > 0;
}

// A rate is better when it is higher, and a time when it is lower.
std::optional<Better> better_by_time(std::string_view unit) {
  const auto parts = split(unit, '/');
  if (parts.size() > 1 && std::any_of(parts.begin() + 1, parts.end(), is_time)) {
    return Better::higher;
  }
  return is_time(unit.substr(0, unit.find('/'))) ? std::optional(Better::lower) : std::nullopt;
}

// Only the words before "per" count, so "time_per_token" is a cost and "tokens_per_ms" is not.
bool names_a_cost(std::string name) {
  constexpr std::array k_costs{"latency", "time",    "duration", "ns",    "us",
                               "ms",      "seconds", "loss",     "error", "perplexity"};
  std::ranges::replace_if(
      name, [](char c) { return !is_alphanumeric(c); }, ' ');
  const auto words = split(name, ' ');
  return std::any_of(words.begin(), std::ranges::find(words, "per"),
                     [&](std::string_view word) { return std::ranges::count(k_costs, word) > 0; });
}

std::optional<Better> better_by_bound(const Floor& floor) {
  if (floor.least.has_value() == floor.most.has_value()) {
    return std::nullopt;
  }
  return floor.least ? Better::higher : Better::lower;
}

}  // namespace

Better better_direction(const Floor& floor, const Metric& metric) {
  const std::string unit = lower(metric.unit);
  for (const std::optional<Better>& better : {floor.better, better_by_bound(floor), better_by_time(unit)}) {
    if (better) {
      return *better;
    }
  }
  return is_size(unit.substr(0, unit.find('/'))) || names_a_cost(lower(metric.name)) ? Better::lower
                                                                                     : Better::higher;
}

bool is_direction_unclear(const Floor& floor, const Metric& metric) {
  const auto by_bound = better_by_bound(floor);
  const auto by_unit = better_by_time(lower(metric.unit));
  return floor.regression_percent && !floor.better && by_bound && by_unit && by_bound != by_unit;
}

}  // namespace proctor
