#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Asks the forge for the events that its webhook may have failed to deliver, and puts them in the inbox:
// commands, new heads, closed pull requests and the default branch's latest commit. Whatever happened before
// the first call of `record_first_start` is ignored.
ForgeResult<> catch_up(const Bot& bot, const Repository& repository);
void record_first_start(const Bot& bot, const Repository& repository);

// Learns the repository's id the first time, and logs when its name has changed.
ForgeResult<> follow_repository(const Bot& bot, const Repository& repository);

}  // namespace proctor
