#include "server/web/flaky_page.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <stdexcept>
#include <tuple>

#include "app/flaky_tests.hpp"
#include "base/text.hpp"
#include "report/html/frame.hpp"

namespace proctor {

extern const std::string_view k_flaky_html;

namespace {

// These bound the time that the page takes, however many runs the store keeps.
constexpr int k_flaky_page_runs = 2000;
constexpr size_t k_flaky_page_tests = 30;
constexpr size_t k_flaky_page_cases = 3;

Json flaky_row(const PageContext& context, const std::string& repository, const FlakyTest& test,
               Seconds highest_cost) {
  const Flakes& flakes = test.flakes;
  const Observation& last = flakes.failing.front();
  const auto history_of = [&](const HistoryKey& key) {
    return context.history_path(repository, key.test, "", key.stage);
  };
  Json cases = Json::array();
  for (const FlakyTest& inner : test.cases) {
    cases.push_back({{"name", inner.key.test}, {"href", history_of(inner.key)}});
  }
  return {{"test", test.key.test},
          {"href", history_of(test.key)},
          {"cases", std::move(cases)},
          {"stage", test.key.stage},
          {"error", last.error ? abridged(last.error->text, 200) : ""},
          {"gpu_time", flakes.gpu_lost > Seconds(0) ? format_duration(flakes.gpu_lost) : "none"},
          {"share", fmt::format("{:.3f}", highest_cost > Seconds(0) ? flakes.gpu_lost / highest_cost : 0)},
          {"time", format_duration(flakes.lost)},
          {"rate", fmt::format("{:.0f}%", std::max(1.0, 100 * flakes.summary.rate()))},
          {"attempts", fmt::format("{} of {}", with_commas(flakes.summary.failures),
                                   with_commas(flakes.summary.attempts))},
          {"run", last.run},
          {"run_href", context.run_path(last.run)}};
}

}  // namespace

WebResponse flaky_page(const PageContext& context, const PageRequest& request) {
  const Repository& repository = *request.repository;
  auto store = context.store_of(repository.name);
  auto tests =
      store ? or_throw(rank_recently_flaky_tests(*store, k_flaky_page_runs)) : std::vector<FlakyTest>{};
  const size_t total = tests.size();
  tests.resize(std::min(total, k_flaky_page_tests));
  for (FlakyTest& test : tests) {
    test.cases.resize(std::min(test.cases.size(), k_flaky_page_cases));
  }
  if (const auto read = store ? read_flakes(*store, tests) : Result<>{}; !read) {
    throw std::runtime_error(read.error().message);
  }
  // A test that seldom runs has flakes from before the runs that ranked it.
  std::ranges::stable_sort(tests, std::greater{}, [](const FlakyTest& test) {
    return std::tuple(test.flakes.gpu_lost, test.flakes.lost);
  });
  Json rows = Json::array();
  for (const FlakyTest& test : tests) {
    rows.push_back(flaky_row(context, repository.name, test, tests.front().flakes.gpu_lost));
  }
  return html_page(
      render_page({"Flaky tests",
                   context.navigation(&repository),
                   k_flaky_html,
                   {{"repository", repository.listed_name()},
                    {"total", total > 0 ? with_commas(total) : ""},
                    {"window", k_flaky_window},
                    {"more", total > k_flaky_page_tests ? with_commas(total - k_flaky_page_tests) : ""},
                    {"rows", std::move(rows)}}}));
}

}  // namespace proctor
