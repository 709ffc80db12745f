#include "executor/fleet/local_driver.hpp"

#include "catalog/architecture.hpp"
#include "executor/fleet/local_member.hpp"
#include "executor/local/local_type.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

class LocalDriver final : public ClusterDriver {
 public:
  const ExecutorInfo& info() const override { return local_executor_type().info(); }

  // Planning believes the cluster's `gpu_types`. Only a run counts the machine's GPUs.
  std::optional<std::string> shortfall(const ClusterSpec& /*cluster*/,
                                       const StageDefinition& stage) const override {
    if (stage.nodes > 1 && !stage.has_launcher) {
      return "this is one machine, without a launcher that reaches the stage's nodes";
    }
    return stage.arch.empty() || stage.arch == k_own_architecture ? std::nullopt
                                                                  : proctor::shortfall(stage, {});
  }

  // A fleet's fingerprints do not name this machine's GPUs, so only a stage's type says which it gets.
  std::optional<std::vector<std::string>> reuse_terms(const ClusterSpec& /*cluster*/,
                                                      const StageDefinition& stage) const override {
    if (stage.takes_all_gpus() || (stage.gpus > 0 && !stage.gpu_type)) {
      return std::nullopt;
    }
    return std::vector{info().name, std::string(k_own_architecture)};
  }

  Result<std::unique_ptr<Executor>> create(const ClusterSpec& /*cluster*/,
                                           const RunContext& context) const override {
    return local_executor_type().create(context).map(
        [&](std::unique_ptr<Executor>&& machine) -> std::unique_ptr<Executor> {
          return std::make_unique<LocalMember>(context.plan, std::move(machine));
        });
  }

  Result<Command> probe_command(const ClusterSpec& /*cluster*/, const StageProbe& request) const override {
    return local_executor_type().probe_command(request);
  }

  Result<ExitStatus> run_shell(const ClusterSpec& /*cluster*/, const ShellRequest& request) const override {
    return local_executor_type().run_shell(request);
  }

  Result<> cancel_abandoned(const ClusterSpec& /*cluster*/, const RunHeader& /*run*/) const override {
    return {};
  }
  Result<> try_cluster(const ClusterSpec& /*cluster*/) const override { return {}; }
};

}  // namespace

const ClusterDriver& local_driver() {
  static const LocalDriver driver;
  return driver;
}

}  // namespace proctor
