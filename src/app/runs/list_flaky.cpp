#include "app/runs/list_flaky.hpp"

#include <algorithm>

#include "app/past_runs.hpp"

namespace proctor {

UseCaseResult<FlakyListing> list_flaky_tests(const Project& project, const FlakyRequest& request,
                                             Diagnostics& diagnostics) {
  constexpr int k_default_tests = 20;
  auto tests = open_existing_store(project).and_then([](std::optional<Store>&& store) {
    return store ? rank_flaky_tests(*store) : std::vector<FlakyTest>{};
  });
  if (!tests) {
    return reject(tests.error().message);
  }
  Diagnostics of_files;
  const Catalog catalog = load_catalog(project, of_files);
  if (of_files.has_errors()) {
    diagnostics.append(of_files);
    return reject(diagnostics);
  }
  const size_t total = tests->size();
  tests->resize(std::min(total, static_cast<size_t>(request.limit.value_or(k_default_tests))));
  propose_waivers(*tests, catalog);
  return FlakyListing{std::move(*tests), total};
}

}  // namespace proctor
