#include "report/html/runs_html.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/terminal.hpp"

namespace proctor {

extern const std::string_view k_runs_html;

namespace {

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

}  // namespace

std::string runs_html(const RunsView& view, const Navigation& navigation) {
  return render_page(
      {"Runs",
       navigation,
       k_runs_html,
       {{"tables", Json::array({run_table("Queue", "Nothing is running or waiting.", view.queue),
                                run_table("Recent runs", "No run has finished yet.", view.recent)})}}});
}

}  // namespace proctor
