#include "report/floor_text.hpp"

#include <fmt/core.h>

#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

void add_baselines(ExplainedFloor& explained, const Catalog& catalog, const StageDefinition& stage,
                   const std::string& entry) {
  const Floor& floor = *explained.floor;
  for (const auto& [device, baselines] : baselines_of(catalog, stage, entry)) {
    for (const auto& [name, baseline] : baselines) {
      if (const Metric metric{.name = name.first, .unit = name.second};
          wildcard_match(floor.metric, metric.name) && may_apply_on(floor, catalog, stage.gpu, device)) {
        explained.baselines.push_back(
            {stage.name, device, metric, baseline.passes, regression_limit(floor, metric, baselines)});
      }
    }
  }
}

std::string baseline_line(const ExplainedBaseline& baseline) {
  const auto& [stage, device, metric, passes, limit] = baseline;
  const std::string place =
      fmt::format("  {} in {}{}: ", metric.name, stage, device == k_no_gpu ? "" : " on " + device);
  if (!limit) {
    return place + fmt::format("too little history, with {} of {} passes", passes, k_least_baseline_passes);
  }
  return place + fmt::format("the baseline of {} passes is {:.6g}{}, so it fails {} {:.6g}", passes,
                             limit->baseline, metric.unit.empty() ? "" : " " + metric.unit,
                             limit->better == Better::higher ? "below" : "above", limit->worst);
}

}  // namespace

std::vector<ExplainedFloor> explain_floors(const Explanation& why, const Catalog& catalog) {
  std::set<std::pair<size_t, std::string>> entries;  // each with the definition of its stage
  for (const Explanation::Use& use : why.uses) {
    entries.emplace(catalog.stages[use.occurrence.placement->stage].definition, use.occurrence.match.entry);
  }
  std::vector<ExplainedFloor> floors;
  for (const Floor& floor : catalog.config.project.floors) {
    for (const auto& [stage, entry] : entries) {
      if (!wildcard_match(floor.test, entry)) {
        continue;
      }
      if (floors.empty() || floors.back().floor != &floor) {
        floors.push_back({&floor});
      }
      if (floor.regression_percent) {
        add_baselines(floors.back(), catalog, catalog.definitions[stage], entry);
      }
    }
  }
  return floors;
}

std::vector<std::string> floor_lines(const ExplainedFloor& explained) {
  const Floor& floor = *explained.floor;
  std::vector<std::string> limits;
  if (floor.least) {
    limits.push_back(fmt::format("at least {}", *floor.least));
  }
  if (floor.most) {
    limits.push_back(fmt::format("at most {}", *floor.most));
  }
  if (floor.regression_percent) {
    limits.push_back(fmt::format("at most {}% worse than its baseline", *floor.regression_percent));
  }
  std::vector<std::string> text{fmt::format("{}: {}{} must be {}", to_string(floor.where), floor.metric,
                                            floor.gpu == "*" ? "" : " on " + floor.gpu,
                                            join(limits, ", and "))};
  for (const ExplainedBaseline& baseline : explained.baselines) {
    text.push_back(baseline_line(baseline));
  }
  if (floor.regression_percent && explained.baselines.empty()) {
    text.emplace_back("  too little history, with no pass of the target branch");
  }
  return text;
}

}  // namespace proctor
