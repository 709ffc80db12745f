#include "server/web/front_page.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "report/html/runs_html.hpp"

namespace proctor {
namespace {

constexpr int k_recent_runs = 100;

}  // namespace

WebResponse front_page(const PageContext& context, const PageRequest& /*request*/) {
  const auto row_of = [&](const BotRun& run) {
    return RunRow{
        run.id,
        run.thread.repository,
        run.thread.pull != 0 ? std::optional<long long>(run.thread.pull) : std::nullopt,
        run.revision.branch,
        run.revision.commit,
        run.user,
        run.command,
        state_text(run),
        run.requested,
        run.started ? std::optional<Seconds>(run.ended.value_or(context.bot.clock.wall_time()) - *run.started)
                    : std::nullopt,
        fmt::format("{}/runs/{}", context.root, run.id)};
  };
  RunsView view;
  std::ranges::transform(context.bot.queue().in_order(), std::back_inserter(view.queue), row_of);
  std::ranges::transform(context.bot.store.ended_runs(k_recent_runs), std::back_inserter(view.recent),
                         row_of);
  return html_page(runs_html(view, context.navigation(nullptr)));
}

}  // namespace proctor
