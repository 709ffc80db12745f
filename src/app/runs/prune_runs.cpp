#include "app/runs/prune_runs.hpp"

namespace proctor {

UseCaseResult<Pruned> prune_runs(const Project& project, const PruneRequest& request,
                                 Diagnostics& diagnostics) {
  const KeepPolicy configured = load_config(project, diagnostics).operator_settings.keep;
  if (diagnostics.has_errors()) {
    return reject(diagnostics);
  }
  const KeepPolicy keep{request.keep_runs.value_or(configured.runs),
                        request.keep_logs.value_or(configured.logs)};
  const auto pruned = Store::prune(project.state, keep);
  if (!pruned) {
    return left_incomplete(pruned.error());
  }
  return *pruned;
}

}  // namespace proctor
