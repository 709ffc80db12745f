#pragma once

// The server stores a repository's data under the name that it had when the server first saw it. These
// functions tie that name to the repository's id, so that a rename on the forge or in the operator's file
// loses nothing, and another repository under the old name inherits nothing.

#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Gives each repository its stored id, unless the file has one, and the name under which its data is stored.
// Fails if two of them are the same repository.
Result<> use_stored_names(ServerConfig& config, BotStore& store);

// True if the store has data of a repository that none of the file's is known to be. A name that is new in
// the file may then be that repository's new name.
bool has_unlisted_repository(const ServerConfig& config, BotStore& store);

// Records the id that the forge gives for a listed name.
void remember_id(const ServerConfig& config, BotStore& store, const Repository& repository, std::int64_t id);

// Tells the forge the ids that are known.
void pin_repositories(const ServerConfig& config, Forge& forge);

}  // namespace proctor
