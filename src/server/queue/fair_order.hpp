#pragma once

// Decides the order in which waiting runs start.

#include <vector>

#include "server/state/bot_run.hpp"

namespace proctor {

// Puts the running runs first, and the waiting ones in the order in which they will start:
//
// - High-priority runs come first, and then interrupted ones, each in the order of their arrival.
// - Every other run falls due after a multiple of its estimate, up to a limit. So a short run overtakes long
//   ones, but only for a limited time. That time starts later for a user whose runs have lately taken time,
//   which `ended` shows.
// - A post-merge run follows every run that was requested less than an hour after it.
// - The probes of a search for a culprit come last.
void sort_into_queue(std::vector<BotRun>& open, const std::vector<BotRun>& ended, WallTime now);

}  // namespace proctor
