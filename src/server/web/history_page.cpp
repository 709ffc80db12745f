#include "server/web/history_page.hpp"

#include "app/runs/test_history.hpp"
#include "base/suggest.hpp"
#include "base/text.hpp"
#include "report/html/history_html.hpp"

namespace proctor {
namespace {

constexpr size_t k_history_rows = 200;

}  // namespace

WebResponse history_page(const PageContext& context, const PageRequest& request) {
  const Repository& repository = *request.repository;
  const std::string test = request.parameter("test");
  HistoryView view{.test = test, .run_prefix = context.root + "/runs/"};
  const HistoryMatches found =
      or_throw(search_history({.state = context.bot.config.store_folder(repository.name)},
                              {test, k_history_rows, test.empty() ? 0U : 1U}));
  if (found.histories.empty()) {
    view.candidates = found.matching_tests.empty() ? nearest_names(abridged(test, 500), found.stored_tests)
                                                   : found.matching_tests;
  } else {
    view.test = found.histories.front().test;
    for (const PastResult& past : found.histories.front().results) {
      view.rows.push_back({past.run.id, past.run.started, past.run.commit, past.run.dirty, past.stage,
                           past.gpu, past.outcome, past.duration, past.attempts, past.reason, past.metrics});
    }
  }
  return html_page(history_html(view, context.navigation(&repository)));
}

}  // namespace proctor
