#include "server/waivers/own_pulls.hpp"

#include <fmt/core.h>

#include "server/commands/planned_commands.hpp"
#include "server/state/reuse_bar.hpp"

namespace proctor {
namespace {

std::string own_commit_key(const std::string& repository, const std::string& commit) {
  return fmt::format("own-commit:{}:{}", repository, commit);
}

}  // namespace

void remember_own_commit(BotStore& store, const std::string& repository, const std::string& commit,
                         const std::string& target_branch) {
  store.set_value(own_commit_key(repository, commit), target_branch);
}

bool is_own_commit(BotStore& store, const std::string& repository, const std::string& commit,
                   const std::string& target_branch) {
  return !target_branch.empty() && store.value(own_commit_key(repository, commit)) == target_branch;
}

bool has_own_head(BotStore& store, const std::string& repository, const PullRequest& pull) {
  return !pull.from_fork && pull.source_branch.starts_with(k_bot_branch_prefix) &&
         is_own_commit(store, repository, pull.head, pull.branch);
}

ForgeResult<Decision> decide_own_run(const Bot& bot, const Repository& repository, const PullRequest& pull) {
  const Thread thread{repository.name, pull.number};
  const PullState state = bot.store.pull_state(thread);
  // It takes the place of the last command, so that it makes no command of a person seem late.
  CommandSeen seen{.thread = thread,
                   .id = fmt::format("own-{}-{}", pull.number, pull.head),
                   .line = "/bot run (automatic)",
                   .written = state.last_command_time,
                   .head = pull.head,
                   .comment = state.last_comment,
                   .automatic = true};
  if (!pull.open || !has_own_head(bot.store, repository.name, pull) ||
      bot.store.has_message(*identity_of(seen)) || bot.gate().view(repository.name, pull.head)) {
    return [] {};
  }
  return bot.forge.login().and_then([&](const std::string& login) {
    seen.user = login;
    const BotCommand command{.verb = Verb::run,
                             .options = {.disable_reuse = is_reuse_barred(bot.store, thread)},
                             .commit = pull.head};
    return decide_run({bot, repository, seen, command, pull});
  });
}

}  // namespace proctor
