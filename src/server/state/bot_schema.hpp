#pragma once

#include <span>

namespace proctor {

// The steps that make the server's store, for `Database::migrate`.
std::span<const char* const> bot_migrations();

}  // namespace proctor
