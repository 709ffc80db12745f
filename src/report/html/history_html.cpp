#include "report/html/history_html.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <string_view>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/html/history_plots.hpp"
#include "report/html/page_parts.hpp"

namespace proctor {

extern const std::string_view k_history_html;
extern const std::string_view k_history_search_html;

namespace {

constexpr size_t k_results_per_page = 50;
constexpr size_t k_most_standings = 50;
constexpr size_t k_strip_length = 30;
constexpr size_t k_longest_result_note = 600;

using HistoricResults = std::vector<const HistoricResult*>;

// Only the server names a run's branch, and it makes up the series of runs that are not the branch's own.
bool has_series(const Observation& seen, std::string_view prefix) {
  return seen.series != seen.branch && seen.series.starts_with(prefix);
}

std::optional<long long> pull_number_of(const Observation& seen) {
  constexpr std::string_view k_prefix = "pull/";
  return has_series(seen, k_prefix) ? parse_integer(seen.series.substr(k_prefix.size())) : std::nullopt;
}

std::string purpose_of(const Observation& seen) {
  return has_series(seen, "group/")    ? "merge queue"
         : has_series(seen, "bisect/") ? "search for a culprit"
         : seen.series == seen.commit  ? ""
                                       : seen.series;
}

std::string history_address(const std::string& test) {
  return query_string({{"test", test}, {"match", "exact"}});
}

class HistoryRenderer {
 public:
  explicit HistoryRenderer(const HistoryView& view) : m_view(view), m_links(view.links) {
    for (const HistoricResult& result : view.of_branch) {
      m_of_branch.push_back(&result);
    }
    for (const HistoricResult& result : view.recent) {
      const Observation& seen = result.seen;
      if (seen.series != view.branch && (seen.branch.empty() || seen.branch == view.branch)) {
        (pull_number_of(seen) ? m_of_pulls : m_others).push_back(&result);
      }
    }
  }

  Json view() const {
    const HistoryFilter& filter = m_view.filter;
    Json lists =
        Json::array({list_view(m_of_branch, "branch", "On " + m_view.branch, "By commit, newest first"),
                     list_view(m_of_pulls, "pull", "In pull requests",
                               fmt::format("Those for {}, newest first", m_view.branch))});
    if (!m_others.empty()) {
      lists.push_back(list_view(m_others, "other", "In other runs", "Newest first"));
    }
    Json view{{"repository", m_view.repository},
              {"test", m_view.test},
              {"typed", m_view.typed},
              {"branch", m_view.branch},
              {"only_failures", filter.outcome == "failed"},
              {"waivers", waivers_view()},
              {"lists", std::move(lists)}};
    add_choices(view);
    add_standings(view);
    add_plots(view);
    return view;
  }

 private:
  Json run_link(const HistoricResult& result) const {
    return {{"text", fmt::format("Run {}", result.seen.run)},
            {"href", link_to(m_links.run_prefix, std::to_string(result.seen.run))}};
  }

  Json pull_link(long long pull) const {
    return pull == 0 ? Json()
                     : Json{{"text", fmt::format("#{}", pull)},
                            {"href", link_to(m_links.pull_prefix, std::to_string(pull))}};
  }

  // A reused result leads to the log of the pass that it rests on.
  std::string log_address(const HistoricResult& result) const {
    const bool is_reused = result.outcome == Outcome::reused;
    if (!is_reused && (!result.has_logs || result.attempts == 0)) {
      return "";
    }
    const bool is_case = !result.entry.empty();
    return m_links.log_path + query_string({{"run", std::to_string(result.seen.run)},
                                            {"stage", result.stage},
                                            {"test", is_case ? result.entry : m_view.test},
                                            {"case", is_case ? m_view.test : ""}});
  }

  Json notes_on(const HistoricResult& result) const {
    std::vector<std::string> notes{result.attempts > 1 ? counted(result.attempts, "attempt") : "",
                                   result.reason, result.altered_cases ? "a flag changed its cases" : "",
                                   result.seen.clean ? "" : "the sources differed from the commit"};
    for (const Metric& metric : result.metrics) {
      notes.emplace_back(trim(fmt::format("{} {} {}", metric.name, metric.value, metric.unit)));
    }
    std::erase(notes, "");
    // A cut inside a path would leave a part of it that `render_page` does not recognise.
    std::string text = join(notes, "; ");
    if (const size_t cut = text.find(' ', k_longest_result_note); cut != std::string::npos) {
      text = text.substr(0, cut) + " ...";
    }
    // Only a waiver's reason names a bug. In a test's output, "#3" is more likely a frame or a rank.
    const bool is_waived = result.outcome == Outcome::waived || result.outcome == Outcome::xfailed;
    return is_waived ? linked_text_view(m_links.forge, text) : Json::array({{{"text", text}, {"href", ""}}});
  }

  Json result_view(const HistoricResult& result) const {
    const Observation& seen = result.seen;
    const bool is_of_branch = seen.series == m_view.branch;
    const auto pull = pull_number_of(seen);
    return {{"key", fmt::format("{} {} {}", seen.run, result.stage, result.entry)},
            {"outcome", badge_view(to_string(result.outcome))},
            {"commit", commit_link_view(m_links.forge, seen.commit)},
            {"pull", pull_link(pull.value_or(0))},
            {"purpose", pull            ? ""
                        : !is_of_branch ? purpose_of(seen)
                        : result.age    ? ""
                                        : "not found on the branch"},
            {"run", run_link(result)},
            {"started", page_time(seen.started)},
            {"stage", stage_label({"", result.stage, result.device})},
            {"notes", notes_on(result)},
            {"duration", result.attempts > 0 ? format_duration(result.duration) : ""},
            {"log_href", log_address(result)}};
  }

  Json list_view(HistoricResults results, const std::string& id, const std::string& heading,
                 const std::string& order) const {
    const HistoryFilter& filter = m_view.filter;
    const bool only_failures = filter.outcome == "failed";
    std::erase_if(results, [&](const HistoricResult* result) {
      return only_failures && !result->seen.failed && result->seen.failures == 0;
    });
    ListPage page = list_page(results.size(), k_results_per_page,
                              {{"test", m_view.test},
                               {"branch", m_view.branch},
                               {"stage", filter.stage},
                               {"outcome", filter.outcome},
                               {"branch_page", filter.branch_page},
                               {"pull_page", filter.pull_page},
                               {"other_page", filter.other_page}},
                              id + "_page", id + "-results");
    Json rows = Json::array();
    for (size_t i = page.begin; i < page.end; ++i) {
      rows.push_back(result_view(*results[i]));
    }
    const bool is_cut = id == "branch" && m_view.has_older && page.end == results.size();
    return {{"id", id},
            {"heading", heading},
            {"order", order},
            {"count", with_commas(results.size())},
            {"has_rows", !results.empty()},
            {"empty", only_failures ? "No failure." : "No result."},
            {"is_cut", is_cut},
            {"rows", std::move(rows)},
            {"pager", std::move(page.pager)}};
  }

  Json waivers_view() const {
    Json rows = Json::array();
    for (const Waiver& waiver : m_view.waivers) {
      rows.push_back({{"marker", waiver.marker ? to_string(*waiver.marker) : "not waived"},
                      {"scope", waiver.scope},
                      {"as", waiver.test == m_view.test ? "" : waiver.test},
                      {"reason", linked_text_view(m_links.forge, waiver.reason)},
                      {"owner", waiver.owner},
                      {"expires", waiver.expires},
                      {"waivers_href", m_links.waivers_path + query_string({{"text", waiver.test}})}});
    }
    return rows;
  }

  void add_choices(Json& view) const {
    std::set<std::string> branches{m_view.branch};
    std::set<std::string> stages{m_view.filter.stage};
    std::set<std::string> entries;
    for (const auto* results : {&m_view.of_branch, &m_view.recent}) {
      for (const HistoricResult& result : *results) {
        branches.insert(result.seen.branch);
        stages.insert(result.key.stage);
        entries.insert(result.entry);
      }
    }
    entries.erase("");
    view["branches"] = options_view(std::vector(branches.begin(), branches.end()), m_view.branch);
    view["stages"] = options_view(std::vector(stages.begin(), stages.end()), m_view.filter.stage);
    view["entries"] = Json::array();
    for (const std::string& entry : entries) {
      view["entries"].push_back({{"text", entry}, {"href", history_address(entry)}});
    }
  }

  Json culprit_view(const StageStanding& standing) const {
    const auto found = std::ranges::find_if(m_view.culprits, [&](const HistoryCulprit& culprit) {
      return culprit.stage == standing.key.stage && culprit.age >= standing.first_failure->age &&
             standing.last_pass != nullptr && culprit.age < standing.last_pass->age;
    });
    return found == m_view.culprits.end() ? Json()
                                          : Json{{"commit", commit_link_view(m_links.forge, found->commit)},
                                                 {"subject", found->subject},
                                                 {"pull", pull_link(found->pull)}};
  }

  Json failing_view(const StageStanding& standing) const {
    const HistoricResult* first = standing.first_failure;
    if (first == nullptr) {
      return nullptr;
    }
    const HistoricResult* pass = standing.last_pass;
    return {{"goes_on", standing.latest->seen.failed},
            {"first", commit_link_view(m_links.forge, first->seen.commit)},
            {"first_run", run_link(*first)},
            {"first_log_href", log_address(*first)},
            {"commits", standing.failed_commits > 1 ? counted(standing.failed_commits, "commit") : ""},
            {"pass", pass != nullptr ? commit_link_view(m_links.forge, pass->seen.commit) : Json()},
            {"untested", standing.untested_commits > 0 ? counted(standing.untested_commits, "commit") : ""},
            {"culprit", culprit_view(standing)}};
  }

  static Json flake_view(const Flakiness& flakiness) {
    if (flakiness.attempts == 0) {
      return nullptr;
    }
    const double percent = 100 * flakiness.rate();
    return {
        {"rate", percent > 0 && percent < 1 ? "<1%" : fmt::format("{:.0f}%", percent)},
        {"tone", flakiness.failures > 0 ? "warn" : "quiet"},
        {"attempts", fmt::format("{} of {}", flakiness.failures, counted(flakiness.attempts, "attempt"))}};
  }

  // The oldest is on the left, as in the plots.
  Json strip_view(const HistoryKey& key) const {
    Json marks = Json::array();
    for (const HistoricResult& result : m_view.of_branch) {
      if (result.key == key && result.age && marks.size() < k_strip_length) {
        marks.push_back(badge_view(to_string(result.outcome)));
        marks.back()["run"] = run_link(result);
      }
    }
    std::ranges::reverse(marks);
    return marks;
  }

  void add_standings(Json& view) const {
    auto standings = stage_standings(m_view.of_branch);
    for (const HistoricResult* result : m_of_pulls) {
      if (standings.size() < k_most_standings &&
          std::ranges::find(standings, result->key, &StageStanding::key) == standings.end()) {
        standings.push_back({result->key});
      }
    }
    standings.resize(std::min(standings.size(), k_most_standings));
    view["has_standings"] = !standings.empty();
    view["standings"] = Json::array();
    for (const StageStanding& standing : standings) {
      const HistoricResult* latest = standing.latest;
      view["standings"].push_back(
          {{"stage", stage_label(standing.key)},
           {"state", latest != nullptr ? badge_view(to_string(latest->outcome))
                                       : Json{{"text", "no result"}, {"tone", "quiet"}}},
           {"latest", latest != nullptr ? commit_link_view(m_links.forge, latest->seen.commit) : Json()},
           {"behind",
            latest != nullptr && latest->age > 0U ? counted(latest->age.value_or(0), "commit") : ""},
           {"failing", failing_view(standing)},
           {"strip", strip_view(standing.key)},
           {"branch_flakes", flake_view(flakiness_of(m_view.of_branch, standing.key))},
           {"all_flakes", flake_view(flakiness_of(m_view.recent, standing.key))}});
    }
  }

  // A test that has not run on the branch yet is plotted from its pull requests.
  void add_plots(Json& view) const {
    HistoricResults on_branch = m_of_branch;
    std::erase_if(on_branch,
                  [](const HistoricResult* result) { return !result->age || !result->seen.clean; });
    HistoryPlots made = history_plots(on_branch, PlotAxis::commits, m_links.run_prefix);
    view["plotted"] = fmt::format("On {}, by commit", m_view.branch);
    if (made.plots.empty()) {
      made = history_plots(m_of_pulls, PlotAxis::runs, m_links.run_prefix);
      view["plotted"] = "In pull requests, by run";
    }
    view["has_plots"] = !made.plots.empty();
    view["lacks_plots"] = made.lacks_some;
    view["plots"] = Json::array();
    for (const Plot& plot : made.plots) {
      view["plots"].push_back(plot_view(plot));
    }
  }

  const HistoryView& m_view;
  const HistoryLinks& m_links;
  HistoricResults m_of_branch;
  HistoricResults m_of_pulls;
  HistoricResults m_others;
};

Json search_view(const HistoryView& view) {
  Json candidates = Json::array();
  for (size_t i = 0; i < std::min(view.candidates.size(), k_most_candidates - 1); ++i) {
    candidates.push_back({{"name", view.candidates[i]}, {"href", history_address(view.candidates[i])}});
  }
  const bool is_unknown = view.are_suggestions || view.candidates.empty();
  return {{"repository", view.repository},
          {"test", view.test},
          {"is_unknown", is_unknown},
          {"heading", view.are_suggestions ? "Similar names"
                      : view.test.empty()  ? "Tests"
                                           : "Tests and cases that match"},
          {"has_candidates", !candidates.empty()},
          {"more", view.candidates.size() > candidates.size()},
          {"candidates", std::move(candidates)}};
}

}  // namespace

std::string history_html(const HistoryView& view, const Navigation& navigation) {
  if (view.recent.empty() && view.of_branch.empty()) {
    return render_page({"Tests · " + view.repository, navigation, k_history_search_html, search_view(view)});
  }
  return render_page({.title = "History of " + view.test,
                      .navigation = navigation,
                      .body = k_history_html,
                      .view = HistoryRenderer(view).view(),
                      .live = true});
}

}  // namespace proctor
