#include "app/runs/list_runs.hpp"

#include "app/past_runs.hpp"

namespace proctor {

UseCaseResult<std::vector<RunSummary>> list_runs(const Project& project, const RunsRequest& request) {
  constexpr int k_default_runs = 20;
  auto runs = open_existing_store(project).and_then([&](std::optional<Store>&& store) {
    return store ? store->runs(static_cast<size_t>(request.limit.value_or(k_default_runs)))
                 : std::vector<RunSummary>{};
  });
  if (!runs) {
    return reject(runs.error().message);
  }
  return std::move(*runs);
}

}  // namespace proctor
