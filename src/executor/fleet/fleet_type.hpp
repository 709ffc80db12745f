#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

// Runs tests on the clusters that the key `clusters` lists.
class FleetType final : public ExecutorType {
 public:
  using DriverLookup = const ClusterDriver& (*)(ClusterKind);

  explicit FleetType(DriverLookup driver_of) : m_driver_of(driver_of) {}

  const ExecutorInfo& info() const override { return m_info; }
  void check(const Config& config, const std::string& state, bool high_priority,
             Diagnostics& diagnostics) const override;
  std::vector<ClusterSpec> clusters(const OperatorSettings& settings) const override {
    return settings.clusters;
  }
  Route route(const Config& config, const StageDefinition& stage) const override;
  std::optional<std::vector<std::string>> reuse_terms(const Config& config,
                                                      const StageDefinition& stage) const override;
  Result<std::unique_ptr<Executor>> create(const RunContext& context) const override;
  Result<Command> probe_command(const StageProbe& request) const override;
  Result<ExitStatus> run_shell(const ShellRequest& request) const override;
  Result<> cancel_abandoned(const OperatorSettings& settings, const RunHeader& run) const override;

 private:
  // Like `route`, but this machine must also have the GPUs.
  Route route_with(const Inventory& inventory, const Config& config, const StageDefinition& stage) const;
  std::vector<ClusterSpec> clusters_in_use(const Plan& plan) const;

  ExecutorInfo m_info{"fleet", "fleet", true};
  DriverLookup m_driver_of;
};

}  // namespace proctor
