#pragma once

// With `auto_run`, a push to a pull request counts as a `/bot run` by whoever pushed.

#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

// Notes who pushed the head, and puts the command in the inbox once the pull request is ready. Call it in the
// transaction that handles the change, before `state` learns of the change.
void queue_auto_run(BotStore& store, const PullChanged& change, const PullRequest& pull, PullState& state);

// Starts nothing, and says nothing, where a typed command would be refused or where the head needs no run.
ForgeResult<Decision> decide_auto_run(const Bot& bot, const Repository& repository, const CommandSeen& seen);

}  // namespace proctor
