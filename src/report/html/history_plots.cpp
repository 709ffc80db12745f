#include "report/html/history_plots.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.hpp"
#include "catalog/stage.hpp"
#include "report/html/links.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_plot_columns = 60;
constexpr size_t k_most_plots = 7;

class HistoryPlotter {
 public:
  HistoryPlotter(PlotAxis axis, const std::string& run_prefix) : m_axis(axis), m_run_prefix(run_prefix) {}

  // The results must come newest first. Until `finish`, columns count from the right.
  void add(const HistoricResult& result) {
    const std::string label = m_axis == PlotAxis::commits ? short_commit(result.seen.commit)
                                                          : fmt::format("run {}", result.seen.run);
    if (m_columns.empty() || m_columns.back() != label) {
      if (m_columns.size() == k_most_plot_columns) {
        return;
      }
      m_columns.push_back(label);
    }
    const size_t colour = m_colours.try_emplace(result.key, m_colours.size()).first->second;
    if (colour >= k_most_plot_lines) {
      m_made.lacks_some = true;
      return;
    }
    add_point({.name = "Duration", .is_duration = true}, result, colour,
              result.duration.count() / static_cast<double>(result.attempts));
    for (const Metric& metric : result.metrics) {
      add_point({.name = metric.name, .unit = metric.unit}, result, colour, metric.value);
    }
  }

  HistoryPlots finish() && {
    for (Plot& plot : m_made.plots) {
      plot.left_label = m_columns.back();
      plot.right_label = m_columns.front();
      plot.last_x = m_columns.size() - 1;
      std::ranges::sort(plot.lines, {}, &PlotLine::name);
      for (PlotLine& line : plot.lines) {
        std::ranges::reverse(line.points);
        std::ranges::for_each(line.points, [&](PlotPoint& point) { point.x = plot.last_x - point.x; });
      }
    }
    return std::move(m_made);
  }

 private:
  void add_point(const Plot& kind, const HistoricResult& result, size_t colour, double value) {
    Plot* plot = std::isfinite(value) ? plot_of(kind) : nullptr;
    if (plot == nullptr) {
      return;
    }
    const auto known = std::ranges::find(plot->lines, colour, &PlotLine::colour);
    PlotLine& line = known != plot->lines.end()
                         ? *known
                         : plot->lines.emplace_back(PlotLine{colour, stage_label(result.key)});
    if (const size_t column = m_columns.size() - 1; line.points.empty() || line.points.back().x != column) {
      line.points.push_back(
          {column, value, result.seen.failed,
           fmt::format("{}, {} in run {} at {}", trim(plot_value(kind, value) + " " + kind.unit),
                       to_string(result.outcome), result.seen.run, short_commit(result.seen.commit)),
           link_to(m_run_prefix, std::to_string(result.seen.run))});
    }
  }

  Plot* plot_of(const Plot& kind) {
    const auto known = std::ranges::find_if(m_made.plots, [&](const Plot& plot) {
      return plot.name == kind.name && plot.unit == kind.unit && plot.is_duration == kind.is_duration;
    });
    if (known != m_made.plots.end()) {
      return &*known;
    }
    const bool is_full = m_made.plots.size() == k_most_plots;
    m_made.lacks_some = m_made.lacks_some || is_full;
    return is_full ? nullptr : &m_made.plots.emplace_back(kind);
  }

  PlotAxis m_axis;
  const std::string& m_run_prefix;
  std::vector<std::string> m_columns;
  std::map<HistoryKey, size_t> m_colours;
  HistoryPlots m_made;
};

}  // namespace

std::string stage_label(const HistoryKey& key) {
  return key.gpu.empty() || contains(lower(key.stage), lower(key.gpu)) || key.gpu == k_any_gpu ||
                 key.gpu == k_no_gpu
             ? key.stage
             : fmt::format("{} on {}", key.stage, key.gpu);
}

HistoryPlots history_plots(const std::vector<const HistoricResult*>& results, PlotAxis axis,
                           const std::string& run_prefix) {
  HistoryPlotter plotter(axis, run_prefix);
  for (const HistoricResult* result : results) {
    if (result->attempts > 0 && result->seen.tested && !result->altered_cases) {
      plotter.add(*result);
    }
  }
  return std::move(plotter).finish();
}

}  // namespace proctor
