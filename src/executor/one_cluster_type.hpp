#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

// Runs tests on the one cluster that the top-level section of its kind describes.
class OneClusterType final : public ExecutorType {
 public:
  OneClusterType(ClusterKind kind, const ClusterDriver& driver) : m_kind(kind), m_driver(driver) {}

  const ExecutorInfo& info() const override { return m_driver.info(); }
  void check(const Config& config, const std::string& state, bool high_priority,
             Diagnostics& diagnostics) const override;
  std::vector<ClusterSpec> clusters(const OperatorSettings& settings) const override;
  Route route(const Config& config, const StageDefinition& stage) const override;
  std::optional<std::vector<std::string>> reuse_terms(const Config& config,
                                                      const StageDefinition& stage) const override;
  Result<std::unique_ptr<Executor>> create(const RunContext& context) const override;
  Result<Command> probe_command(const StageProbe& request) const override;
  Result<ExitStatus> run_shell(const ShellRequest& request) const override;
  Result<> cancel_abandoned(const OperatorSettings& settings, const RunHeader& run) const override;

 private:
  ClusterSpec cluster_in(const OperatorSettings& settings) const;

  ClusterKind m_kind;
  const ClusterDriver& m_driver;
};

}  // namespace proctor
