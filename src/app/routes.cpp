#include "app/routes.hpp"

#include <fmt/core.h>

#include <map>

#include "executor/common/machine_use.hpp"

namespace proctor {

void check_executor(const Config& config, const LocalOptions& local, Diagnostics& diagnostics) {
  const ExecutorType& executor = *local.executor;
  if (executor.info().remote && executor.clusters(config.operator_settings).empty()) {
    diagnostics.error({}, fmt::format("--executor {} has no cluster; list them under 'clusters' in {}",
                                      executor.info().name, k_config_file));
  } else if (local.inventory && !uses_this_machine(executor, config.operator_settings)) {
    diagnostics.error({}, "--here and --inventory are about this machine, so they contradict --executor " +
                              executor.info().name);
  }
}

void route_stages(Plan& plan, const LocalOptions& local, Diagnostics& diagnostics) {
  const Config& config = plan.catalog->config;
  const auto clusters = local.executor->clusters(config.operator_settings);
  // Someone who chooses Kubernetes for a stage that it cannot run has made a mistake. In a fleet and on the
  // server, the other stages are still worth running, and the run is incomplete.
  const bool is_mistake = !local.queued && clusters.size() == 1 && clusters.front().name.empty() &&
                          clusters.front().kind == ClusterKind::kubernetes;
  std::map<const StageDefinition*, Route> routes;
  for (PlannedStage& stage : plan.stages) {
    const StageDefinition& definition = *stage.definition;
    const auto [known, is_new] = routes.try_emplace(&definition);
    if (is_new && !definition.disabled) {
      known->second = local.executor->route(config, definition);
    }
    stage.clusters = known->second.clusters;
    stage.refusal = known->second.refusal;
    if (is_new && is_mistake && stage.refusal) {
      diagnostics.error(definition.where, fmt::format("the stage '{}' cannot run on Kubernetes: {}",
                                                      definition.name, *stage.refusal));
    }
  }
}

}  // namespace proctor
