#include "report/html/history_html.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/terminal.hpp"

namespace proctor {

extern const std::string_view k_history_html;

namespace {

constexpr size_t k_max_candidates = 200;

Json history_row(const HistoryRow& row, const std::string& run_prefix) {
  std::vector<std::string> notes{row.attempts > 1 ? counted(row.attempts, "attempt") : "", row.reason};
  for (const Metric& metric : row.metrics) {
    notes.emplace_back(trim(fmt::format("{} {} {}", metric.name, metric.value, metric.unit)));
  }
  std::erase(notes, "");
  return {{"run", row.run},
          {"href", link_to(run_prefix, std::to_string(row.run))},
          {"outcome", badge_view(to_string(row.outcome))},
          {"started", page_time(row.started)},
          {"commit", short_commit(row.commit) + (row.dirty ? "+" : "")},
          {"stage", row.stage},
          {"gpu", row.gpu},
          {"duration", row.attempts > 0 ? format_duration(row.duration) : ""},
          {"notes", join(notes, "; ")}};
}

}  // namespace

std::string history_html(const HistoryView& view, const Navigation& navigation) {
  Json rows = Json::array();
  Tally tally;
  for (const HistoryRow& row : view.rows) {
    rows.push_back(history_row(row, view.run_prefix));
    ++tally[row.outcome];
  }
  const size_t shown = std::min(view.candidates.size(), k_max_candidates);
  Json candidates = Json::array();
  for (size_t i = 0; i < shown; ++i) {
    candidates.push_back({{"name", view.candidates[i]}, {"href", link_to("?test=", view.candidates[i])}});
  }
  return render_page(
      {view.test.empty() ? "Test history" : "History of " + view.test,
       navigation,
       k_history_html,
       {{"test", view.test},
        {"tally", tally.empty() ? "" : describe(tally)},
        {"rows", std::move(rows)},
        {"has_candidates", shown > 0},
        {"candidates", std::move(candidates)},
        {"more", view.candidates.size() > shown ? with_commas(view.candidates.size() - shown) : ""}}});
}

}  // namespace proctor
