#pragma once

// Where the watched branches are now. Deliveries come late, twice or out of order, and a force push can go
// back to an older commit, so a push only puts a tip in doubt until git has been asked.

#include <map>
#include <string>
#include <vector>

#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// The commit of each branch, by the branch's name.
using BranchTips = std::map<std::string, std::string>;

struct KnownTip {
  WatchedBranch branch;
  std::string commit;
  bool is_default = false;
  bool is_confirmed = false;  // git has listed it lately, and no push has been announced since
};

// Returns an empty text until the forge has told it.
std::string default_branch_name(BotStore& store, const std::string& repository);
void note_default_branch(BotStore& store, const std::string& repository, const std::string& branch);

void note_push(BotStore& store, const BranchPushed& push);
// Returns what the pushes have announced that git has yet to confirm. A deleted branch has an empty commit.
BranchTips announced_tips(BotStore& store, const std::string& repository);
// Stores what git has listed, which settles the announcements that agree with it and those in `outdated`.
void note_listed_tips(BotStore& store, const Repository& repository, BranchTips listed,
                      const BranchTips& outdated, WallTime now);

// Returns the watched branches, by their names.
std::vector<KnownTip> known_tips(BotStore& store, const ServerConfig& config, const Repository& repository,
                                 WallTime now);

std::string encode_tips(const BranchTips& tips);
BranchTips decode_tips(const std::string& text);

}  // namespace proctor
