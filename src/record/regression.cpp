#include "record/regression.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "base/text.hpp"
#include "base/wildcard.hpp"
#include "plan/hardware_names.hpp"
#include "record/metric_direction.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_named_metrics = 5;

template <typename Map>
const typename Map::mapped_type& found_or_empty(const Map& map, const typename Map::key_type& key) {
  static const typename Map::mapped_type k_empty;
  const auto found = map.find(key);
  return found == map.end() ? k_empty : found->second;
}

void add_unjudged_metrics(const Catalog& catalog, const RunRecord& run, TestRef ref, const Floor& floor,
                          std::set<std::string>& unjudged) {
  const StageRecord& stage = run.stages[ref.stage];
  const TestRecord& test = run.test(ref);
  for (const Attempt& attempt : test.attempts) {
    if (!may_apply_on(floor, catalog, stage.header.gpu, run.gpu_of(stage, attempt))) {
      continue;
    }
    const MetricBaselines& baselines = baselines_of(catalog, run, ref, attempt);
    for (const Metric& metric : attempt.metrics) {
      const size_t passes = found_or_empty(baselines, {metric.name, metric.unit}).passes;
      if (passes < k_least_baseline_passes && wildcard_match(floor.metric, metric.name)) {
        unjudged.insert(
            fmt::format("{} of {} in {} has {}", metric.name, test.id, stage.header.name, passes));
      }
    }
  }
}

}  // namespace

std::optional<RegressionLimit> regression_limit(const Floor& floor, const Metric& metric,
                                                const MetricBaselines& baselines) {
  const MetricBaseline& past = found_or_empty(baselines, {metric.name, metric.unit});
  if (!floor.regression_percent || past.passes < k_least_baseline_passes) {
    return std::nullopt;
  }
  const Better better = better_direction(floor, metric);
  const double baseline = better == Better::higher ? past.lowest : past.highest;
  const double margin = std::abs(baseline) * *floor.regression_percent / 100;
  return RegressionLimit{better, baseline, better == Better::higher ? baseline - margin : baseline + margin};
}

bool may_apply_on(const Floor& floor, const Catalog& catalog, const std::string& stage_gpu,
                  const std::string& device) {
  std::vector<std::string> names{stage_gpu, device};
  const GpuTypes& types = catalog.config.project.gpu_types;
  for (const GpuType* type : {types.named(stage_gpu), types.of_device(device)}) {
    if (type != nullptr) {
      names.push_back(type->name);
    }
    if (type != nullptr && type->capability) {
      names.push_back(architecture_scope(type->capability->sm()));
    }
  }
  return device == k_any_gpu || names_hardware(floor.gpu, names);
}

const std::map<std::string, MetricBaselines>& baselines_of(const Catalog& catalog,
                                                           const StageDefinition& stage,
                                                           const std::string& test) {
  return found_or_empty(catalog.baselines, {stage.name, test, stage.gpus});
}

const MetricBaselines& baselines_of(const Catalog& catalog, const RunRecord& run, TestRef test,
                                    const Attempt& attempt) {
  const StageRecord& stage = run.stages[test.stage];
  const StageHeader& header = stage.header;
  const BaselineKey key{header.group.empty() ? header.name : header.group, run.test(test).id, header.gpus};
  return found_or_empty(found_or_empty(catalog.baselines, key), run.gpu_of(stage, attempt));
}

std::optional<std::string> describe_missing_baselines(const Catalog& catalog, const RunRecord& run) {
  std::set<std::string> unjudged;
  for (const Floor& floor : catalog.config.project.floors) {
    for (size_t stage = 0; floor.regression_percent && stage < run.stages.size(); ++stage) {
      for (size_t test = 0; test < run.stages[stage].tests.size(); ++test) {
        if (wildcard_match(floor.test, run.test({stage, test}).id)) {
          add_unjudged_metrics(catalog, run, {stage, test}, floor, unjudged);
        }
      }
    }
  }
  if (unjudged.empty()) {
    return std::nullopt;
  }
  return fmt::format("{}, which takes {} passes of the target branch on the same hardware: {}",
                     k_too_little_history, k_least_baseline_passes,
                     join_some({unjudged.begin(), unjudged.end()}, k_most_named_metrics));
}

}  // namespace proctor
