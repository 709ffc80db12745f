#pragma once

#include <string>
#include <vector>

#include "base/date.hpp"
#include "server/commands/bot.hpp"

namespace proctor {

// Returns the text of a reply.
std::string quoting_command(const std::string& line, const std::string& user, const std::string& markdown);
// Returns a decision that only replies, quoting the command.
Decision reply_to(const Bot& bot, const CommandSeen& seen, const std::string& markdown);
// The same for a reply that people without permission can cause. Each person gets three of these a day on a
// pull request, and further ones edit the third.
Decision reply_to_anyone(const Bot& bot, const CommandSeen& seen, const std::string& markdown);
// Returns the outbox keys that such replies have on this day.
std::vector<std::string> keys_of_replies_to_anyone(const CommandSeen& seen, Date day);

// Remembers a command that starts a run, stops one or passes a commit, so that older commands that arrive
// later are refused. `pull` is null if the forge was not asked.
void record_command(const Bot& bot, const CommandSeen& seen, const PullRequest* pull);

}  // namespace proctor
