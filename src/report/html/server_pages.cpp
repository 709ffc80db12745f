#include "report/html/server_pages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/terminal.hpp"
#include "waivers/audit.hpp"

namespace proctor {

extern const std::string_view k_runs_html;
extern const std::string_view k_run_state_html;
extern const std::string_view k_history_html;
extern const std::string_view k_waivers_html;

namespace {

constexpr size_t k_max_candidates = 200;
constexpr const char* k_no_owner = "no owner";

Json run_table(const char* heading, const char* when_empty, const std::vector<RunRow>& runs) {
  Json rows = Json::array();
  for (const RunRow& run : runs) {
    rows.push_back({{"id", run.id},
                    {"href", run.href},
                    {"state", badge_view(run.state)},
                    {"repository", run.repository},
                    {"change", run.pull ? fmt::format("#{}", *run.pull) : run.branch},
                    {"commit", short_commit(run.commit)},
                    {"who", run.who},
                    {"command", run.command},
                    {"time", page_time(run.time)},
                    {"duration", run.duration ? format_duration(*run.duration) : ""}});
  }
  return {{"heading", heading},
          {"count", with_commas(runs.size())},
          {"empty", runs.empty() ? when_empty : ""},
          {"rows", std::move(rows)}};
}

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

std::string age_of(const WaiverRow& row, Date today) {
  return row.added
             ? counted(static_cast<size_t>(std::max(today - *row.added, Date::duration(0)).count()), "day")
             : "";
}

std::string owner_of(const WaiverRow& row) {
  return row.owner.empty() ? k_no_owner : row.owner;
}

// The owners with the most waivers come first.
Json owners_view(const std::vector<WaiverRow>& oldest_first, Date today) {
  struct Owner {
    const WaiverRow* oldest = nullptr;
    size_t count = 0;
    size_t expired = 0;
  };
  std::map<std::string, size_t> indices;
  std::vector<Owner> owners;
  for (const WaiverRow& row : oldest_first) {
    const auto [index, inserted] = indices.emplace(owner_of(row), owners.size());
    Owner& owner = inserted ? owners.emplace_back(Owner{&row}) : owners[index->second];
    ++owner.count;
    owner.expired += has_expired(row.expires, today) ? 1 : 0;
  }
  std::ranges::stable_sort(owners, std::greater<>(), &Owner::count);
  Json view = Json::array();
  for (const Owner& owner : owners) {
    view.push_back({{"owner", owner_of(*owner.oldest)},
                    {"count", with_commas(owner.count)},
                    {"oldest", age_of(*owner.oldest, today)},
                    {"expired", owner.expired > 0 ? with_commas(owner.expired) : ""}});
  }
  return view;
}

}  // namespace

std::string runs_html(const RunsView& view, const Navigation& navigation) {
  return render_page(
      {"Runs",
       navigation,
       k_runs_html,
       {{"tables", Json::array({run_table("Queue", "Nothing is running or waiting.", view.queue),
                                run_table("Recent runs", "No run has finished yet.", view.recent)})}}});
}

std::string run_state_html(const RunStateView& view, const Navigation& navigation) {
  return render_page(
      {view.heading,
       navigation,
       k_run_state_html,
       {{"heading", view.heading}, {"state", badge_view(view.state)}, {"explanation", view.explanation}}});
}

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

std::string waivers_html(const WaiversView& view, const Navigation& navigation) {
  auto sorted = view.rows;
  std::ranges::stable_sort(sorted, {}, [](const WaiverRow& row) { return row.added.value_or(Date::max()); });
  Json rows = Json::array();
  for (const WaiverRow& row : sorted) {
    rows.push_back({{"scope", row.scope},
                    {"test", row.test},
                    {"href", link_to(view.history_prefix, row.test)},
                    {"marker", row.marker},
                    {"reason", row.reason},
                    {"owner", owner_of(row)},
                    {"expires", row.expires},
                    {"expired", has_expired(row.expires, view.today)},
                    {"added", row.added ? format_date(*row.added) : ""},
                    {"age", age_of(row, view.today)}});
  }
  return render_page({"Waivers",
                      navigation,
                      k_waivers_html,
                      {{"source", view.source},
                       {"total", sorted.empty() ? "" : with_commas(sorted.size())},
                       {"owners", owners_view(sorted, view.today)},
                       {"rows", std::move(rows)}}});
}

}  // namespace proctor
