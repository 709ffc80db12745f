#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Carries out the `/bot kill` commands in the inbox that need no answer from the forge, ahead of the events
// that wait for one. Their writers are on an allow-list. Or else, in the last week, they have started a run
// in the repository, or the forge has listed them as having write permission.
void carry_out_waiting_kills(const Bot& bot, const Thread& thread);
// While the repository has an open run, asks once an hour who has write permission.
ForgeResult<> remember_writers(const Bot& bot, const std::string& repository);

}  // namespace proctor
