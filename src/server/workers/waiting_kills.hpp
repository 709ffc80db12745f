#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Carries out the `/bot kill` commands in the inbox that need no answer from the forge, ahead of the events
// that wait for one. Their writers are on an allow-list, or have started a run in the repository in the last
// week.
void carry_out_waiting_kills(const Bot& bot, const Thread& thread);

}  // namespace proctor
