#include "report/html/plot.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/text.hpp"
#include "base/time.hpp"

namespace proctor {
namespace {

struct ValueRange {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();

  // In percent from the top. The values are halved, so that their difference cannot overflow.
  double depth_of(double value) const {
    return high == low ? 50 : (high / 2 - value / 2) / (high / 2 - low / 2) * 100;
  }
};

// Durations start at zero, so that noise looks small. A metric fills the plot, since 1% of it may matter.
ValueRange range_of(const Plot& plot) {
  ValueRange range;
  for (const PlotLine& line : plot.lines) {
    for (const PlotPoint& point : line.points) {
      range = {std::min(range.low, point.value), std::max(range.high, point.value)};
    }
  }
  return plot.is_duration ? ValueRange{0, range.high} : range;
}

Json line_view(const Plot& plot, const PlotLine& line, const ValueRange& range) {
  std::string path;
  Json points = Json::array();
  for (const PlotPoint& point : line.points) {
    const double x =
        plot.last_x == 0 ? 50 : 100 * static_cast<double>(point.x) / static_cast<double>(plot.last_x);
    const double y = range.depth_of(point.value);
    path += fmt::format("{:.1f},{:.1f} ", x, y);
    points.push_back({{"x", fmt::format("{:.1f}", x)},
                      {"y", fmt::format("{:.1f}", y)},
                      {"failed", point.failed},
                      {"title", point.title},
                      {"href", point.href}});
  }
  return {{"colour", line.colour},
          {"name", line.name},
          {"newest", plot_value(plot, line.points.back().value)},
          {"path", std::move(path)},
          {"points", std::move(points)}};
}

}  // namespace

std::string plot_value(const Plot& plot, double value) {
  return plot.is_duration ? format_duration(Seconds(value)) : fmt::format("{:.6g}", value);
}

Json plot_view(const Plot& plot) {
  const ValueRange range = range_of(plot);
  const bool is_flat = range.low == range.high;
  Json lines = Json::array();
  for (const PlotLine& line : plot.lines) {
    lines.push_back(line_view(plot, line, range));
  }
  return {{"name", plot.name},
          {"unit", plot.unit},
          {"description", fmt::format("{}, between {} and {}", plot.name, plot_value(plot, range.low),
                                      trim(plot_value(plot, range.high) + " " + plot.unit))},
          {"high", is_flat ? "" : plot_value(plot, range.high)},
          {"middle", plot_value(plot, std::midpoint(range.low, range.high))},
          {"low", is_flat ? "" : plot_value(plot, range.low)},
          {"left", plot.left_label},
          {"right", plot.last_x == 0 ? "" : plot.right_label},
          {"lines", std::move(lines)}};
}

}  // namespace proctor
