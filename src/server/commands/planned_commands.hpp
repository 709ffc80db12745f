#pragma once

// The commands that need a checkout and a plan.

#include "server/commands/bot.hpp"
#include "server/commands/bot_command.hpp"

namespace proctor {

// A command that has passed the checks of its writer and of the head.
struct PullCommand {
  const Bot& bot;
  const Repository& repository;
  const CommandSeen& seen;
  const BotCommand& command;
  const PullRequest& pull;
};

// For `run` and `retry`.
ForgeResult<Decision> decide_run(const PullCommand& context);
ForgeResult<Decision> decide_status(const PullCommand& context);
ForgeResult<Decision> decide_plan(const PullCommand& context);
ForgeResult<Decision> decide_why(const PullCommand& context);

}  // namespace proctor
