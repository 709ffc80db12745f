#include "app/runs/test_history.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "app/past_runs.hpp"
#include "app/typed_paths.hpp"
#include "base/suggest.hpp"

namespace proctor {
namespace {

HistoryMatches match_stored_names(const TestResolver& resolver, const std::string& text,
                                  const std::vector<std::string>& tests,
                                  const std::vector<StoredCase>& cases) {
  std::set<std::string> all(tests.begin(), tests.end());
  std::ranges::transform(cases, std::inserter(all, all.end()), &StoredCase::name);
  HistoryMatches matches{.stored_tests = {all.begin(), all.end()}};
  const auto matching = matching_test_names(resolver, text, matches.stored_tests);
  std::set<std::string> shown;
  std::ranges::set_intersection(matching, tests, std::inserter(shown, shown.end()));
  for (const StoredCase& stored : cases) {
    if (std::ranges::binary_search(matching, stored.name) &&
        !std::ranges::binary_search(matching, stored.entry)) {
      shown.insert(stored.name);
    }
  }
  matches.matching_tests.assign(shown.begin(), shown.end());
  return matches;
}

// A case may have run as a test of its own, and inside several entries.
Result<std::vector<PastResult>> results_of(Store& store, const std::string& name,
                                           const std::vector<StoredCase>& cases, size_t most) {
  auto results = store.history(name, most);
  for (const StoredCase& stored : std::ranges::equal_range(cases, name, {}, &StoredCase::name)) {
    auto inside = results ? store.case_history(stored, most) : results;
    if (!inside) {
      return inside;
    }
    std::ranges::move(*inside, std::back_inserter(*results));
  }
  if (results) {
    std::ranges::stable_sort(*results, std::greater<>(),
                             [](const PastResult& result) { return result.run.id; });
    results->resize(std::min(results->size(), most));
  }
  return results;
}

}  // namespace

Result<HistoryMatches> search_history(const Project& project, const HistorySearch& search) {
  auto store = open_existing_store(project);
  if (!store) {
    return fail(store.error());
  }
  if (!*store) {
    return HistoryMatches{};
  }
  // The files only say where paths count from, so a history can be read while they have errors.
  Diagnostics ignored;
  const Catalog catalog = load_catalog(project, ignored);
  const TestIndex index(catalog);
  // An exact name stands for that test alone, so no other name needs to be read.
  if (index.lists(search.text)) {
    auto results = (*store)->cases_named(search.text).and_then([&](const std::vector<StoredCase>& cases) {
      return results_of(**store, search.text, cases, search.results_per_test);
    });
    if (!results) {
      return fail(results.error());
    }
    if (!results->empty()) {
      return HistoryMatches{.matching_tests = {search.text},
                            .histories = {{search.text, std::move(*results)}}};
    }
  }
  const auto tests = (*store)->test_names();
  const auto cases = (*store)->case_names();
  if (!tests || !cases) {
    return fail(tests ? cases.error() : tests.error());
  }
  HistoryMatches matches =
      match_stored_names(TestResolver(index, path_context(project)), search.text, *tests, *cases);
  for (const std::string& test : matches.matching_tests) {
    auto results = results_of(**store, test, *cases, search.results_per_test);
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
  if (matches->histories.empty()) {
    return reject(fmt::format("no stored run holds a test that matches '{}'{}", text,
                              did_you_mean(nearest_names(text, matches->stored_tests))));
  }
  return std::move(matches->histories);
}

}  // namespace proctor
