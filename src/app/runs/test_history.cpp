#include "app/runs/test_history.hpp"

#include <fmt/core.h>

#include "app/past_runs.hpp"
#include "base/suggest.hpp"

namespace proctor {

Result<HistoryMatches> search_history(const Project& project, const HistorySearch& search) {
  auto store = open_existing_store(project);
  if (!store) {
    return fail(store.error());
  }
  auto names = *store ? (*store)->test_names() : std::vector<std::string>{};
  if (!names) {
    return fail(names.error());
  }
  HistoryMatches matches{.stored_tests = std::move(*names)};
  matches.matching_tests = matching_test_names(search.text, matches.stored_tests);
  if (matches.matching_tests.size() > search.most_tests) {
    return matches;
  }
  for (const std::string& test : matches.matching_tests) {
    auto results = (*store)->history(test, search.results_per_test);
    if (!results) {
      return fail(results.error());
    }
    // Another process may have pruned the test's runs since its name was read.
    if (!results->empty()) {
      matches.histories.push_back({test, std::move(*results)});
    }
  }
  return matches;
}

UseCaseResult<std::vector<TestHistory>> show_history(const Project& project, const HistoryRequest& request) {
  constexpr int k_default_results = 20;
  const std::string& text = request.test.value();
  auto matches =
      search_history(project, {text, static_cast<size_t>(request.limit.value_or(k_default_results))});
  if (!matches) {
    return reject(matches.error().message);
  }
  if (matches->matching_tests.empty()) {
    return reject(fmt::format("no stored run holds a test that matches '{}'{}", text,
                              did_you_mean(nearest_names(text, matches->stored_tests))));
  }
  return std::move(matches->histories);
}

}  // namespace proctor
