#pragma once

// A store that was restored from a backup has forgotten what the bot did afterwards. The bot's own comments
// show most of that, so the server reads them at each start, before it handles an event or sends anything.

#include <cstdint>
#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

// Makes the store agree with the bot's comments. If this fails, it has changed nothing.
ForgeResult<> reconcile(const Bot& bot);

// True if the bot has answered this command, although its store has forgotten that.
bool was_answered(BotStore& store, const CommandSeen& seen);
// Returns the id of the posted comment with this key that the store had forgotten, or 0.
std::int64_t forgotten_comment_id(BotStore& store, const std::string& key);

}  // namespace proctor
