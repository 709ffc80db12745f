#pragma once

#include <vector>

#include "analysis/test_standing.hpp"
#include "report/html/plot.hpp"

namespace proctor {

enum class PlotAxis { commits, runs };

struct HistoryPlots {
  std::vector<Plot> plots;  // of the durations, and of each metric
  bool lacks_some = false;  // there are more stages or metrics than fit
};

// Plots the newest results, with a line for each key. `results` start with the newest. Of several results of
// one commit, only the newest is plotted.
HistoryPlots history_plots(const std::vector<const HistoricResult*>& results, PlotAxis axis,
                           const std::string& run_prefix);

// Returns the stage, and the GPU unless the stage's name says it.
std::string stage_label(const HistoryKey& key);

}  // namespace proctor
