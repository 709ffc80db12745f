#include "server/web/run_page.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "report/html/run_report.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"

namespace proctor {

WebResponse run_page(const PageContext& context, const PageRequest& request) {
  const std::string_view name = request.names[0];
  const bool as_json = name.ends_with(".json");
  const auto run = context.bot.store.run(
      parse_integer(name.substr(0, as_json ? name.rfind('.') : name.size())).value_or(0));
  if (!run) {
    return context.notice(404, {"There is no such run"});
  }
  auto store = context.store_of(run->thread.repository);
  auto record = store ? or_throw(store->load(run->id)) : std::nullopt;
  if (!record) {
    const bool pruned = run->begun && run->state == RunState::ended && run->verdict != Verdict::incomplete;
    return context.notice(
        as_json ? 404 : 200,
        {fmt::format("Run {}", run->id), state_text(*run),
         fmt::format("{} by {}, on {}\n{}{}", run->command, run->user, short_commit(run->revision.commit),
                     run->summary, pruned ? "\nIts results are no longer kept." : "")});
  }
  // A reader who comes from a commit status needs the server's verdict, which the tests alone may not
  // explain.
  if (run->state == RunState::ended && record->end.verdict != run->verdict) {
    record->end.verdict = run->verdict;
    record->end.reason = run->summary;
  } else if (lacks_a_stage(*run)) {
    record->end.reason =
        "it lacks a stage that the target branch requires, so the commit status is not success";
  }
  if (as_json) {
    return {200, run_json(*record), "application/json"};
  }
  return html_page(run_html(
      *record, {context.navigation(context.bot.config.find(run->thread.repository)),
                {context.repository_path(run->thread.repository) + "/history?test=", context.root + "/runs/",
                 fmt::format("{}/runs/{}/logs/", context.root, run->id)},
                context.bot.clock.wall_time()}));
}

}  // namespace proctor
