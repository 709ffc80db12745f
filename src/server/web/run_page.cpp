#include "server/web/run_page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "report/html/frame.hpp"
#include "report/html/run_outline.hpp"
#include "report/html/run_report.hpp"
#include "report/json_report.hpp"
#include "report/terminal.hpp"
#include "server/queue/queue_forecast.hpp"
#include "server/web/log_parts.hpp"
#include "server/web/run_table.hpp"

namespace proctor {
namespace {

constexpr LogRange k_log_tail{.most_bytes = 16'000, .most_lines = 100};

std::vector<PageLink> change_of(const PageContext& context, const BotRun& run) {
  const int pull = pull_of_run(run);
  const std::string& repository = run.thread.repository;
  return {{repository + " "},
          pull != 0 ? PageLink{fmt::format("#{}", pull), context.pull_path({repository, pull})}
                    : PageLink{run.revision.branch}};
}

// The summary of an interrupted run ends with the number under which it goes on.
std::optional<RunId> continuation_of(const PageContext& context, const BotRun& run) {
  const auto next = run.verdict == Verdict::superseded
                        ? parse_integer(run.summary.substr(run.summary.rfind(' ') + 1))
                        : std::nullopt;
  const auto named = next ? context.bot.store.run(*next) : std::nullopt;
  return named && named->continues == run.id ? std::optional(named->id) : std::nullopt;
}

std::vector<PageFact> origin_of(const PageContext& context, const BotRun& run) {
  const std::string& repository = run.thread.repository;
  const Revision& revision = run.revision;
  const ForgeLinks forge = context.forge_links(repository);
  std::vector<PageFact> facts;
  if (const int pull = pull_of_run(run); pull != 0) {
    facts.push_back({run.group      ? "Merge group of"
                     : run.baseline ? "On the base of"
                                    : "Pull request",
                     {{fmt::format("#{}", pull), forge.pull(pull)},
                      {" · "},
                      {"Gate", context.pull_path({repository, pull})}}});
  } else {
    facts.push_back(
        {"Branch",
         {{revision.branch, run.schedule ? "" : context.branch_path(repository, revision.branch)}}});
  }
  facts.push_back({"Commit", {{short_commit(revision.commit), forge.commit(revision.commit)}}});
  if (!revision.merge.empty()) {
    facts.push_back(
        {"Merged into",
         {{revision.branch + " at "}, {short_commit(revision.target), forge.commit(revision.target)}}});
  }
  facts.push_back({"Command", {{run.command}}});
  facts.push_back({"By", {{run.user}}});
  if (run.continues) {
    facts.push_back(
        {"Goes on from", {{fmt::format("run {}", *run.continues), context.run_path(*run.continues)}}});
  }
  if (const auto next = continuation_of(context, run)) {
    facts.push_back({"Goes on as", {{fmt::format("run {}", *next), context.run_path(*next)}}});
  }
  return facts;
}

std::optional<SimilarRun> similar_run(const PageContext& context, const BotRun* like,
                                      std::optional<Store>& store) {
  const auto record = like != nullptr && store ? or_throw(store->load(like->id)) : std::nullopt;
  if (!record) {
    return std::nullopt;
  }
  SimilarRun similar{like->id, context.run_path(like->id)};
  for (const StageRecord& stage : record->stages) {
    similar.stages.emplace_back(stage.header.name, stage.tests.size());
  }
  return similar;
}

void add_queue(RunOutline& outline, const PageContext& context, const std::vector<BotRun>& ended) {
  const Bot& bot = context.bot;
  const auto open = bot.queue().in_order();
  const auto outlooks = forecast_queue(open, ended, bot.config.limits.runs, bot.clock.wall_time());
  std::vector<RunAhead> ahead;
  for (size_t i = 0; i < open.size(); ++i) {
    const bool waits = open[i].state == RunState::waiting;
    outline.waiting += waits ? 1 : 0;
    if (waits && open[i].id == outline.id) {
      outline.place = outline.waiting;
      outline.starts_in = outlooks[i].starts_in;
      outline.ahead = ahead;
    }
    ahead.push_back({open[i].id, context.run_path(open[i].id), state_text(open[i]),
                     change_of(context, open[i]), outlooks[i].ends_in});
  }
}

RunOutline outline_of(const PageContext& context, const BotRun& run, std::optional<Store>& store) {
  RunOutline outline{run.id, run.thread.repository, state_text(run), origin_of(context, run)};
  outline.facts.push_back({"Requested", {{page_time(run.requested)}}});
  if (run.state == RunState::ended) {
    const bool pruned = run.begun && run.verdict != Verdict::incomplete;
    outline.explanation = run.summary + (pruned ? "\nIts results are no longer kept." : "");
    return outline;
  }
  const auto ended = context.bot.store.ended_runs(k_runs_to_learn_from);
  outline.is_open = true;
  outline.plan = run.plan;
  outline.similar = similar_run(context, run.plan.empty() ? last_run_like(run, ended) : nullptr, store);
  outline.waited = context.bot.clock.wall_time() - run.requested;
  outline.duration = expected_duration(run, ended);
  if (run.state == RunState::waiting) {
    add_queue(outline, context, ended);
  } else {
    outline.explanation = "The commit is being checked out and planned. No test has started yet.";
  }
  return outline;
}

RunPageOptions page_options(const PageContext& context, const BotRun& run, const RunRecord& record,
                            const Store& store) {
  const std::string& repository = run.thread.repository;
  const WallTime now = context.bot.clock.wall_time();
  RunPageOptions options{
      .navigation = context.navigation(context.bot.config.find(repository)),
      .links = {context.repository_path(repository) + "/history?test=", context.root + "/runs/",
                context.run_path(run.id) + "/logs/"},
      .now = now,
      .origin = origin_of(context, run),
      .forge = context.forge_links(repository),
      .log_tail =
          [&record, folder = store.log_folder(run.id)](const std::string& log) {
            const std::string path = find_log(record, folder, log.substr(log.rfind('/') + 1));
            return read_log_part(path, k_log_tail).value_or(LogPart{}).bytes;
          },
      .live = run.state != RunState::ended};
  if (options.live) {
    options.expected_rest =
        forecast_queue({run}, context.bot.store.ended_runs(k_runs_to_learn_from), 1, now).front().ends_in;
  }
  return options;
}

}  // namespace

WebResponse run_page(const PageContext& context, const PageRequest& request) {
  const std::string_view name = request.names[0];
  const bool as_json = name.ends_with(".json");
  const auto run = context.bot.store.run(
      parse_integer(name.substr(0, as_json ? name.rfind('.') : name.size())).value_or(0));
  if (!run) {
    return context.notice(404, "There is no such run");
  }
  auto store = context.store_of(run->thread.repository);
  auto record = store ? or_throw(store->load(run->id)) : std::nullopt;
  if (!record) {
    return html_page(run_outline_html(outline_of(context, *run, store),
                                      context.navigation(context.bot.config.find(run->thread.repository))),
                     as_json ? 404 : 200);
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
  return html_page(run_html(*record, page_options(context, *run, *record, *store)));
}

}  // namespace proctor
