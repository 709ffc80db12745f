#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Starts a harmless command as a test would be started.
Result<> try_confinement(const ServerConfig& config);

// Tries what the server will need, without writing to the forge, and logs a line for each. False if one
// failed.
bool check_readiness(const ServerConfig& config, const Secrets& secrets);

}  // namespace proctor
