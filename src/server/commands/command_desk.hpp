#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Checks a command, and decides on its reply and its effects. Nothing changes until the decision is carried
// out.
Answer<Decision> decide_command(const Bot& bot, const Repository& repository, const CommandSeen& seen);

// A reply that quotes the command, and does nothing else.
Decision reply_to(const Bot& bot, const CommandSeen& seen, const std::string& markdown);

// For a decision that starts, stops or passes something.
void note_order(const Bot& bot, const CommandSeen& seen, const PullRequest* pull);

}  // namespace proctor
