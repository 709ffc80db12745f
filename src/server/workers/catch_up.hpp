#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Asks the forge for what its webhook may have failed to say, and puts that in the inbox: commands, new
// heads, closed pull requests and the default branch's latest commit. Nothing from before `note_first_start`
// counts.
Answer<> catch_up(const Bot& bot, const Repository& repository);
void note_first_start(const Bot& bot, const Repository& repository);

}  // namespace proctor
