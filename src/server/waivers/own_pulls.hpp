#pragma once

// The bot's own pull requests get their status without a command. That is safe only for a commit that the
// server has itself made on a branch's tip, because all the code that then runs is that branch's.

#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

void remember_own_commit(BotStore& store, const std::string& repository, const std::string& commit,
                         const std::string& target_branch);
// Anyone can give a commit the bot's name, so only the store says which commits are the bot's.
bool is_own_commit(BotStore& store, const std::string& repository, const std::string& commit,
                   const std::string& target_branch);
// True if the pull request proposes such a commit, from a branch of the bot's.
bool has_own_head(BotStore& store, const std::string& repository, const PullRequest& pull);

// Starts a full run of an open pull request that has such a head, once.
ForgeResult<Decision> decide_own_run(const Bot& bot, const Repository& repository, const PullRequest& pull);

}  // namespace proctor
