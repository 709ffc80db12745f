#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Carries out the next waiver request that is due, and returns false if there is none. Only one thread may
// call this, so that two requests for the same edit cannot both find that it has no pull request.
bool handle_next_waiver_request(const Bot& bot, const GitSources& sources);

}  // namespace proctor
