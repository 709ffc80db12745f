#pragma once

// The limit that a floor's `regression_percent` and a metric's baseline give.

#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "catalog/catalog.hpp"
#include "record/record.hpp"

namespace proctor {

// A baseline is the median of at most this many passes.
inline constexpr size_t k_most_baseline_passes = 10;
// With fewer passes than this, one outlier would be the baseline, so the metric is not judged.
inline constexpr size_t k_least_baseline_passes = 3;

// How the notice from `describe_missing_baselines` begins.
inline constexpr std::string_view k_too_little_history = "too little history to judge a regression";

struct RegressionLimit {
  Better better = Better::higher;
  double baseline = 0;
  double worst = 0;  // the worst value that passes

  bool allows(double value) const { return better == Better::higher ? value >= worst : value <= worst; }
};

// Returns nothing if the floor has no `regression_percent`, or if the metric has too little history. The
// metric's value does not matter.
std::optional<RegressionLimit> regression_limit(const Floor& floor, const Metric& metric,
                                                const MetricBaselines& baselines);

// Judges by names alone. On a cluster, a stage for any GPU has no name for its device, so every floor may
// apply.
bool may_apply_on(const Floor& floor, const Catalog& catalog, const std::string& stage_gpu,
                  const std::string& device);

// By the name of the device.
const std::map<std::string, MetricBaselines>& baselines_of(const Catalog& catalog,
                                                           const StageDefinition& stage,
                                                           const std::string& test);
// The baselines for the hardware on which the attempt has run.
const MetricBaselines& baselines_of(const Catalog& catalog, const RunRecord& run, TestRef test,
                                    const Attempt& attempt);

// Names the metrics of the run that had too little history to be judged, if there are any.
std::optional<std::string> describe_missing_baselines(const Catalog& catalog, const RunRecord& run);

}  // namespace proctor
