#pragma once

// Tells the file that a server has used from a copy of it, which may lack what happened since it was made.

#include <string>

#include "server/state/bot_store.hpp"

namespace proctor {

// `folder` holds the store.
bool is_copy(BotStore& store, const std::string& folder);
void mark_as_original(BotStore& store, const std::string& folder);

// The store then counts as a copy even if it is written over the original file.
inline constexpr const char* k_mark_as_copy_sql =
    "INSERT OR REPLACE INTO facts VALUES ('own-file', 'a backup')";

}  // namespace proctor
