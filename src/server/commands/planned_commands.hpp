#pragma once

// The commands that need a checkout and a plan.

#include "server/commands/bot.hpp"
#include "server/commands/bot_command.hpp"

namespace proctor {

// A command that its writer may give, on a head that it may act on.
struct PullCommand {
  const Bot& bot;
  const Repository& repository;
  const CommandSeen& seen;
  const BotCommand& command;
  const PullRequest& pull;
};

Answer<Decision> decide_run(const PullCommand& asked);
Answer<Decision> decide_plan(const PullCommand& asked);
Answer<Decision> decide_why(const PullCommand& asked);
Answer<Decision> decide_post_merge(const Bot& bot, const Repository& repository, const BranchPushed& push);

// In a checkout that is gone when this returns.
Result<Preparation> prepare_to_read(const Bot& bot, const Repository& repository, const Revision& revision,
                                    const RunOptions& options);

}  // namespace proctor
