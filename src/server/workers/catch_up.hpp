#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Asks the forge for the events that its webhook may have failed to deliver, and puts them in the inbox:
// commands, new heads, closed pull requests, merge groups and the default branch's latest commit. Whatever
// happened before the first call of `record_first_start` is ignored.
ForgeResult<> catch_up(const Bot& bot, const Repository& repository);
void record_first_start(const Bot& bot, const Repository& repository);

// Any comment that the store does not know of was written after this time.
WallTime comments_seen_until(const Bot& bot, const std::string& repository);
// Returns the default branch's commit as the server last found it, or an empty text.
std::string last_default_tip(const Bot& bot, const std::string& repository);
// Returns when the server last looked for missed comments in any repository.
WallTime last_caught_up(const Bot& bot);

}  // namespace proctor
