#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "record/attempt.hpp"

namespace proctor {

// The name of the metric that stands for those which did not fit. It fails every floor. No test can report
// it, because it holds a space.
inline constexpr std::string_view k_lost_metrics = "further metrics";

// The metrics of one attempt. The first thousand are all kept. After them, only the lowest and the highest
// value of each name are, because those are what a floor judges. A value that is not finite counts as the
// lowest.
class MetricList {
 public:
  static constexpr size_t k_most_names = 100'000;

  void add(Metric metric);
  // Adds the metric only if it is the lowest or the highest of its name so far.
  void add_if_extreme(Metric metric);
  // Adds each "proctor-metric: NAME VALUE [UNIT]" in a line of output. A VALUE that is no number becomes NaN.
  void read_line(std::string_view line);

  const std::vector<Metric>& all() const { return m_metrics; }

 private:
  // Positions in `m_metrics`.
  struct Extremes {
    size_t lowest = 0;
    size_t highest = 0;
  };

  // Returns the position that the metric becomes, or null if it is neither extreme.
  size_t* beaten_extreme(Extremes& known, const Metric& metric) const;

  std::vector<Metric> m_metrics;
  std::map<std::string, Extremes> m_extremes;  // by name
};

}  // namespace proctor
