#include "server/web/run_table.hpp"

#include <fmt/core.h>

#include <utility>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/html/sections.hpp"
#include "report/html/text_views.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_command_bytes = 200;

// Such a run does not test the change that its row names, so its verdict is not that change's.
const char* purpose_of_run(const BotRun& run) {
  return run.probe      ? "search for a culprit on"
         : run.baseline ? "on the base of"
         : run.group    ? "merge group of"
                        : "";
}

std::string request_text(const BotRun& run) {
  return run.is_post_merge() ? "push" : abridged(run.command, k_most_command_bytes);
}

Json pull_of_row(const PageContext& context, const BotRun& run) {
  const Thread thread{run.thread.repository, pull_of_run(run)};
  if (thread.pull == 0) {
    return false;
  }
  const PullState pull = context.bot.store.pull_state(thread);
  return {{"number", thread.pull},
          {"href", context.pull_path(thread)},
          {"title", abridged(pull.title, k_most_command_bytes)},
          {"author", equal_ignoring_case(pull.author, run.user) ? "" : pull.author}};
}

std::string state_detail(const BotRun& run, const RunOutlook& outlook) {
  if (run.state == RunState::ended) {
    return "";
  }
  const bool waits = run.state == RunState::waiting;
  const Seconds left = (waits ? outlook.starts_in : outlook.ends_in).value_or(Seconds(0));
  std::vector<std::string> details{
      waits && run.place > 0 ? fmt::format("place {}", run.place) : "",
      run.high_priority ? "high priority" : "",
      left > Seconds(0) ? (waits ? "starts in " : "ends in ") + rough_duration(left) : ""};
  std::erase(details, "");
  return join(details, ", ");
}

Json run_row(const PageContext& context, const BotRun& run, const RunOutlook& outlook) {
  const std::string& repository = run.thread.repository;
  const Repository* listed = context.bot.config.find(repository);
  const bool has_ended = run.state == RunState::ended;
  const WallTime since = run.state == RunState::running ? run.started.value_or(run.requested) : run.requested;
  return {
      {"id", run.id},
      {"href", context.run_path(run.id)},
      {"state", badge_view(state_text(run))},
      {"detail", state_detail(run, outlook)},
      {"repository", context.bot.config.repositories.size() > 1 || listed == nullptr ? repository : ""},
      {"pull", pull_of_row(context, run)},
      {"purpose", purpose_of_run(run)},
      {"branch", run.revision.branch},
      {"branch_href",
       listed != nullptr && run.is_post_merge() ? context.branch_path(repository, run.revision.branch) : ""},
      {"commit", short_commit(run.revision.commit)},
      {"commit_href", context.forge_links(repository).commit(run.revision.commit)},
      {"who", run.user},
      {"who_href", link_to(context.root + "/runs?author=", run.user)},
      {"command", request_text(run)},
      {"time", page_time(run.requested)},
      {"duration", has_ended && run.started && run.ended ? format_duration(*run.ended - *run.started) : ""},
      {"elapsed", has_ended ? Json(false) : elapsed_view(context.bot.clock.wall_time() - since)}};
}

}  // namespace

QueueOutlook queue_outlook(const Bot& bot, const std::vector<BotRun>& open) {
  if (open.empty()) {
    return {};
  }
  const auto outlooks = forecast_queue(open, bot.store.ended_runs(k_runs_to_learn_from),
                                       bot.config.limits.runs, bot.clock.wall_time());
  QueueOutlook by_run;
  for (size_t i = 0; i < open.size(); ++i) {
    by_run[open[i].id] = outlooks[i];
  }
  return by_run;
}

std::vector<BotRun> runs_with_ids(BotStore& store, const std::vector<RunId>& ids) {
  std::vector<BotRun> runs;
  for (const RunId id : ids) {
    if (auto run = store.run(id)) {
      runs.push_back(std::move(*run));
    }
  }
  return runs;
}

Json run_table(const PageContext& context, const std::string& heading, const std::vector<BotRun>& runs,
               const std::string& when_empty, const QueueOutlook& outlook) {
  Json rows = Json::array();
  for (const BotRun& run : runs) {
    rows.push_back(run_row(context, run, outlook.contains(run.id) ? outlook.at(run.id) : RunOutlook{}));
  }
  return {{"heading", heading},
          {"count", ""},
          {"more", false},
          {"empty", runs.empty() ? when_empty : ""},
          {"rows", std::move(rows)}};
}

}  // namespace proctor
