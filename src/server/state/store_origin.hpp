#pragma once

// Tells the file that a server has used from a copy of it, which may lack what happened since it was made.

#include <string>

#include "server/state/bot_store.hpp"

namespace proctor {

// `folder` holds the store.
bool is_copy(BotStore& store, const std::string& folder);
void mark_as_original(BotStore& store, const std::string& folder);

// `last_comment` is the id of the newest comment that the repository has when the restore is noticed.
void note_restore(BotStore& store, const std::string& repository, std::int64_t last_comment, WallTime now);
bool predates_restore(BotStore& store, const CommandSeen& seen);

// The store then counts as a copy even if it is written over the original file.
inline constexpr const char* k_mark_as_copy_sql =
    "INSERT OR REPLACE INTO facts VALUES ('own-file', 'a backup')";

}  // namespace proctor
