#include "app/runs/list_flaky.hpp"

#include <algorithm>

#include "app/past_runs.hpp"
#include "app/runs/test_history.hpp"
#include "app/typed_paths.hpp"

namespace proctor {

UseCaseResult<FlakyListing> list_flaky_tests(const Project& project, const FlakyRequest& request,
                                             Diagnostics& diagnostics) {
  constexpr int k_default_tests = 20;
  Diagnostics of_files;
  const Catalog catalog = load_catalog(project, of_files);
  if (of_files.has_errors()) {
    diagnostics.append(of_files);
    return reject(diagnostics);
  }
  const TestIndex index(catalog);
  const TestResolver resolver(index, path_context(project));
  size_t total = 0;
  auto tests = open_existing_store(project).and_then([&](std::optional<Store>&& store) {
    auto ranked = store ? rank_flaky_tests(*store, resolver, request.test) : std::vector<FlakyTest>{};
    if (!ranked || !store) {
      return ranked;
    }
    total = ranked->size();
    ranked->resize(std::min(total, static_cast<size_t>(request.limit.value_or(k_default_tests))));
    return read_flakes(*store, *ranked).map([&] { return std::move(*ranked); });
  });
  if (!tests) {
    return reject(tests.error().message);
  }
  // A mistyped name must not read as a test that is not flaky.
  if (request.test && tests->empty()) {
    if (const auto known = show_history(project, {request.test, 1}); !known) {
      return tl::make_unexpected(known.error());
    }
  }
  propose_waivers(*tests, index);
  return FlakyListing{std::move(*tests), total};
}

}  // namespace proctor
