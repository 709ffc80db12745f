#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Checks the confinement by starting a harmless command in the way that a test is started.
Result<> try_confinement(const ServerConfig& config);

// Tries each thing that the server will need, without writing to the forge, and logs a line for each. Returns
// false if any of them failed. Afterwards this process has only the variables of a run.
bool check_readiness(const ServerConfig& config, const Secrets& secrets);

}  // namespace proctor
