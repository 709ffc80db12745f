#include "report/html/run_outline.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"

namespace proctor {

extern const std::string_view k_run_outline_html;

namespace {

constexpr size_t k_most_runs_ahead = 50;
constexpr const char* k_no_estimate = "not known yet";

std::string time_from_now(std::optional<Seconds> time) {
  return !time ? k_no_estimate : *time > Seconds(0) ? "in " + rough_duration(*time) : "any moment";
}

Json similar_view(const SimilarRun& run) {
  Json stages = Json::array();
  for (const auto& [name, entries] : run.stages) {
    stages.push_back({{"name", name}, {"entries", with_commas(entries)}});
  }
  return {{"run", run.id}, {"href", run.href}, {"stages", std::move(stages)}};
}

Json outlook_view(const RunOutline& run) {
  const bool waits = run.place > 0;
  return {{"place", waits ? fmt::format("{} of {}", run.place, run.waiting) : ""},
          {"start", waits ? time_from_now(run.starts_in) : ""},
          {"length", run.duration ? rough_duration(*run.duration) : k_no_estimate},
          {"lacks_estimate", !run.duration || (waits && !run.starts_in)},
          {"elapsed", elapsed_view(run.waited)},
          {"blocks", markdown_view(run.plan)},
          {"like", run.similar ? similar_view(*run.similar) : Json()}};
}

Json ahead_view(const std::vector<RunAhead>& ahead) {
  Json rows = Json::array();
  for (size_t i = 0; i < std::min(ahead.size(), k_most_runs_ahead); ++i) {
    rows.push_back({{"run", ahead[i].id},
                    {"href", ahead[i].href},
                    {"badge", badge_view(ahead[i].state)},
                    {"change", pieces_view(ahead[i].change)},
                    {"ends", time_from_now(ahead[i].ends_in)}});
  }
  return {{"count", with_commas(ahead.size())},
          {"more", ahead.size() > rows.size() ? with_commas(ahead.size() - rows.size()) : ""},
          {"rows", std::move(rows)}};
}

}  // namespace

std::string run_outline_html(const RunOutline& run, const Navigation& navigation) {
  return render_page({.title = fmt::format("Run {} {} · {}", run.id, run.state, run.repository),
                      .navigation = navigation,
                      .body = k_run_outline_html,
                      .view = {{"id", run.id},
                               {"repository", run.repository},
                               {"state", badge_view(run.state)},
                               {"facts", facts_view(run.facts)},
                               {"explanation", run.explanation},
                               {"outlook", run.is_open ? outlook_view(run) : Json()},
                               {"ahead", run.ahead.empty() ? Json() : ahead_view(run.ahead)}},
                      .live = run.is_open});
}

}  // namespace proctor
