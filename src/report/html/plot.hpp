#pragma once

// Line plots, for pages/plot.css. This header is slow to compile, so include it from source files only.

#include <string>
#include <vector>

#include "base/json.hpp"

namespace proctor {

// The number of colours that page styles have for lines.
inline constexpr size_t k_most_plot_lines = 6;

struct PlotPoint {
  size_t x = 0;
  double value = 0;
  bool failed = false;
  std::string title;
  std::string href;
};

struct PlotLine {
  size_t colour = 0;
  std::string name;
  std::vector<PlotPoint> points;  // from left to right, with finite values
};

struct Plot {
  std::string name;
  std::string unit;
  bool is_duration = false;  // the values are seconds
  std::string left_label;
  std::string right_label;
  size_t last_x = 0;
  std::vector<PlotLine> lines;  // none of them is empty
};

// Returns a value as the plot's axis shows it.
std::string plot_value(const Plot& plot, double value);
Json plot_view(const Plot& plot);

}  // namespace proctor
