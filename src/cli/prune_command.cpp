#include <fmt/core.h>

#include "app/past_runs.hpp"
#include "base/text.hpp"
#include "cli/subcommand.hpp"

namespace proctor {
namespace {

class PruneCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    constexpr int k_most = 1'000'000'000;
    return {"prune",
            "Delete old runs and logs, as every run does by 'keep' in proctor.yml",
            {count_option("--keep", "Keep the newest N runs", k_most, m_runs),
             count_option("--keep-logs", "Keep the logs of the newest N runs", k_most, m_logs)}};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const KeepPolicy configured = load_config(invocation.project, diagnostics).operation.keep;
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    const auto pruned = open_existing_store(invocation.project).and_then([&](std::optional<Store>&& store) {
      return store ? store->prune({m_runs.value_or(configured.runs), m_logs.value_or(configured.logs)})
                   : Pruned{};
    });
    if (!pruned) {
      return print_error(pruned.error().message, ExitCode::incomplete);
    }
    print_data(
        fmt::format("Deleted {}, and the logs of {} more.\n", counted(pruned->runs, "run"), pruned->logs));
    return ExitCode::ok;
  }

 private:
  std::optional<int> m_runs;
  std::optional<int> m_logs;
};

}  // namespace

std::unique_ptr<Subcommand> make_prune_command() {
  return std::make_unique<PruneCommand>();
}

}  // namespace proctor
