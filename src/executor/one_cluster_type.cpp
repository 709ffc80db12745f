#include "executor/one_cluster_type.hpp"

namespace proctor {

ClusterSpec OneClusterType::cluster_in(const OperatorSettings& settings) const {
  return m_kind == ClusterKind::kubernetes ? settings.kubernetes
                                           : ClusterSpec{.kind = m_kind, .config = settings.cluster};
}

void OneClusterType::check(const Config& config, const std::string& /*state*/, bool high_priority,
                           Diagnostics& diagnostics) const {
  m_driver.check(cluster_in(config.operator_settings), high_priority, diagnostics);
}

std::vector<ClusterSpec> OneClusterType::clusters(const OperatorSettings& settings) const {
  return {cluster_in(settings)};
}

Route OneClusterType::route(const Config& config, const StageDefinition& stage) const {
  return {.refusal = m_driver.shortfall(cluster_in(config.operator_settings), stage)};
}

std::optional<std::vector<std::string>> OneClusterType::reuse_terms(const Config& config,
                                                                    const StageDefinition& stage) const {
  return m_driver.reuse_terms(cluster_in(config.operator_settings), stage);
}

Result<std::unique_ptr<Executor>> OneClusterType::create(const RunContext& context) const {
  return m_driver.create(cluster_in(context.plan.catalog->config.operator_settings), context);
}

Result<Command> OneClusterType::probe_command(const StageProbe& request) const {
  return m_driver.probe_command(cluster_in(request.config.operator_settings), request);
}

Result<ExitStatus> OneClusterType::run_shell(const ShellRequest& request) const {
  return m_driver.run_shell(cluster_in(request.plan.catalog->config.operator_settings), request);
}

Result<> OneClusterType::cancel_abandoned(const OperatorSettings& settings, const RunHeader& run) const {
  return m_driver.cancel_abandoned(cluster_in(settings), run);
}

}  // namespace proctor
