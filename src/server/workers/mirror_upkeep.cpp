#include "server/workers/mirror_upkeep.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/state/service_log.hpp"

namespace proctor {
namespace {

std::vector<Revision> needed_revisions(const Bot& bot, const Repository& repository) {
  constexpr int k_most_recent_runs = 5000;
  std::vector<Revision> needed;
  for (const auto& runs : {bot.store.open_runs(), bot.store.ended_runs(k_most_recent_runs)}) {
    for (const BotRun& run : runs) {
      if (run.thread.repository == repository.name &&
          (run.state != RunState::ended || run.keep_until > bot.clock.wall_time())) {
        needed.push_back(run.revision);
      }
    }
  }
  // A partial run stays on the newest merge, and `reuse-pipeline` compares with the newest that has passed.
  for (const PullState& pull : bot.store.open_pulls(repository.name)) {
    const auto runs = bot.store.runs_of(pull.thread);
    for (const auto& run : {runs.begin(), std::ranges::find_if(runs, &BotRun::validated)}) {
      if (run != runs.end()) {
        needed.push_back(run->revision);
      }
    }
  }
  // The page of a branch shows its commits, however long ago it was pushed to.
  for (const KnownTip& tip : known_tips(bot.store, bot.config, repository, bot.clock.wall_time())) {
    needed.push_back({tip.commit});
  }
  return needed;
}

}  // namespace

Seconds collect_mirror_garbage(const Bot& bot) {
  for (const Repository& repository : bot.config.repositories) {
    const Mirror mirror(bot.config, repository, "", bot.stop_fd);
    if (const auto done = mirror.collect_garbage(needed_revisions(bot, repository)); !done) {
      log_line(
          fmt::format("{}: cannot collect the mirror's garbage: {}", repository.name, done.error().message));
    }
  }
  return std::chrono::hours(24);
}

}  // namespace proctor
