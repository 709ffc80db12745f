#include "server/commands/auto_run.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "server/checkout/run_settings.hpp"
#include "server/commands/head_check.hpp"
#include "server/commands/planned_commands.hpp"
#include "server/state/reuse_bar.hpp"
#include "server/state/service_log.hpp"

namespace proctor {
namespace {

// Without the push's own delivery, nobody knows who pushed. Only writers can push to the repository's own
// branches, so there the author stands in.
std::string pusher_of(const PullChanged& change, const PullRequest& pull, const PullState& state) {
  if (change.head != pull.head) {
    return "";
  }
  const bool is_news = state.announced_head != pull.head && state.push.head != pull.head;
  return change.pusher.empty() && is_news && !pull.from_fork ? pull.author : change.pusher;
}

ForgeResult<bool> may_run(const Bot& bot, const Repository& repository, const std::string& user) {
  const auto allowed = repository.allow.has(user) ? true : bot.forge.can_write(repository.name, user);
  return allowed || allowed.error().transient ? allowed : false;
}

bool needs_no_run(const Bot& bot, const Thread& thread, const PullRequest& pull) {
  const auto gate = bot.store.gate().commit(thread.repository, pull.head);
  return (gate && gate->branch == pull.branch && !gate->overridden.empty()) ||
         std::ranges::any_of(bot.store.runs_of(thread), [&](const BotRun& run) {
           return run.full && run.revision.commit == pull.head && run.revision.branch == pull.branch &&
                  !run.is_cancelled_or_superseded();
         });
}

// Returns an empty text if the run may start.
ForgeResult<std::string> auto_run_obstacle(const PullCommand& context) {
  const auto& [bot, repository, seen, command, pull] = context;
  if (pull.from_fork && !confines_tests(bot.config) && !repository.unconfined_forks) {
    return "it comes from a fork, and the tests have no sandbox";
  }
  if (pull.from_fork && repository.forks_need_commit) {
    return "it comes from a fork, and forks.require_commit is set";
  }
  if (const auto other = rival_pull(context)) {
    return fmt::format("pull request {} has the same head and another target", *other);
  }
  // A maintainer who updates the branch of someone's fork has not thereby reviewed its code.
  for (const std::string& user :
       pull.from_fork ? std::vector{seen.user, pull.author} : std::vector{seen.user}) {
    if (const auto allowed = may_run(bot, repository, user); !allowed || !*allowed) {
      return allowed.map([&](bool) { return user + " may not start runs"; });
    }
  }
  return "";
}

ForgeResult<Decision> decide_auto_run_of(const Bot& bot, const Repository& repository, CommandSeen seen,
                                         const PullRequest& pull) {
  if (!pull.open || pull.head != seen.head || needs_no_run(bot, seen.thread, pull)) {
    return [] {};
  }
  // Taking the place of the last typed command keeps this one from making any other look outdated.
  const PullState state = bot.store.pull_state(seen.thread);
  seen.written = state.last_command_time;
  seen.comment = state.last_comment;
  const BotCommand command{.verb = Verb::run,
                           .options = {.disable_reuse = is_reuse_barred(bot.store, seen.thread)}};
  const PullCommand context{bot, repository, seen, command, pull};
  return auto_run_obstacle(context).and_then([&](const std::string& obstacle) -> ForgeResult<Decision> {
    if (obstacle.empty()) {
      return decide_run(context);
    }
    log_line(fmt::format("{}: the push starts no run: {}", seen.thread.name(), obstacle));
    return [] {};
  });
}

}  // namespace

void queue_auto_run(BotStore& store, const PullChanged& change, const PullRequest& pull, PullState& state) {
  LastPush& push = state.push;
  if (const std::string user = pusher_of(change, pull, state);
      !user.empty() && (push.head != pull.head || push.user != user)) {
    push = {.head = pull.head, .user = user, .commands = push.commands};
  }
  if (!pull.open || push.head != pull.head) {
    push.run_against.clear();
  } else if (!pull.draft && push.run_against != pull.branch) {
    push.run_against = pull.branch;
    store.receive(CommandSeen{.thread = change.thread,
                              .id = fmt::format("auto-{}-{}.{}", pull.number, pull.head, ++push.commands),
                              .user = push.user,
                              .line = "/bot run (automatic)",
                              .head = pull.head,
                              .automatic = true});
  }
}

ForgeResult<Decision> decide_auto_run(const Bot& bot, const Repository& repository, const CommandSeen& seen) {
  return bot.forge.pull(seen.thread).and_then([&](PullRequest&& pull) {
    pull.number = seen.thread.pull;
    return decide_auto_run_of(bot, repository, seen, pull);
  });
}

}  // namespace proctor
