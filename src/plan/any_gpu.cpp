#include "plan/any_gpu.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "plan/hardware.hpp"

namespace proctor {

StageDefinition with_any_gpu(StageDefinition stage, const std::vector<Gpu>& gpus) {
  if (stage.gpus == 0 || !shortfall(stage, gpus)) {
    return stage;
  }
  stage.arch.clear();
  if (stage.gpu_type) {
    stage.further_scopes.push_back(stage.gpu);
    stage.gpu_type = GpuType{.name = k_any_gpu, .devices = {"*"}, .capability = stage.gpu_type->capability};
    stage.gpu = k_any_gpu;
  }
  return stage;
}

MachineFit fit_of(const StageDefinition& stage, const std::vector<Gpu>& gpus) {
  if (!shortfall(stage, gpus)) {
    return MachineFit::as_defined;
  }
  return shortfall(with_any_gpu(stage, gpus), gpus) ? MachineFit::none : MachineFit::with_any_gpu;
}

void keep_each_test_once(const Catalog& catalog, const std::vector<Gpu>& gpus, TestsOfStages& stages) {
  const auto takes_part = [&](size_t stage) {
    const StageDefinition& definition = catalog.definition_of(catalog.stages[stage]);
    return definition.gpus > 0 && !definition.is_step() && !definition.disabled;
  };
  // The owner is a definition, because the cases of a split entry are spread over all its shards.
  using Rank = std::tuple<bool, bool, MachineFit, size_t>;
  std::map<std::string, Rank> owners;
  for (const auto& [stage, tests] : stages) {
    if (!takes_part(stage)) {
      continue;
    }
    const size_t definition = catalog.stages[stage].definition;
    const MachineFit fit = fit_of(catalog.definitions[definition], gpus);
    for (const PlannedTest& test : tests) {
      const Rank rank{fit == MachineFit::none, test.always_skipped(), fit, definition};
      Rank& best = owners.try_emplace(test.id, rank).first->second;
      best = std::min(best, rank);
    }
  }
  remove_tests(stages, [&](size_t stage, const PlannedTest& test) {
    return takes_part(stage) && std::get<size_t>(owners.at(test.id)) != catalog.stages[stage].definition;
  });
}

}  // namespace proctor
