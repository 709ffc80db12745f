#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Checks a command, and decides on its reply and its effects. Nothing changes until the decision is carried
// out.
ForgeResult<Decision> decide_command(const Bot& bot, const Repository& repository, const CommandSeen& seen);
// Carries out `/bot kill` for someone who may give it. It needs nothing from the forge.
Decision kill_runs(const Bot& bot, const CommandSeen& seen);

}  // namespace proctor
