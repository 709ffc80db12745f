#include "executor/local/local_type.hpp"

#include "agent/agent_binary.hpp"
#include "catalog/architecture.hpp"
#include "executor/local/local_executor.hpp"
#include "executor/local/local_shell.hpp"

namespace proctor {
namespace {

class LocalType final : public ExecutorType {
 public:
  const ExecutorInfo& info() const override { return m_info; }

  // The machine's GPUs are in every fingerprint already.
  std::optional<std::vector<std::string>> reuse_terms(const Config& /*config*/,
                                                      const StageDefinition& /*stage*/) const override {
    return std::vector{std::string(k_own_architecture)};
  }

  Result<std::unique_ptr<Executor>> create(const RunContext& context) const override {
    return check_agent_binary().map(
        [&]() -> std::unique_ptr<Executor> { return std::make_unique<LocalExecutor>(context); });
  }

  Result<ExitStatus> run_shell(const ShellRequest& request) const override {
    return run_local_shell(request);
  }

 private:
  ExecutorInfo m_info;
};

}  // namespace

const ExecutorType& local_executor_type() {
  static const LocalType type;
  return type;
}

}  // namespace proctor
