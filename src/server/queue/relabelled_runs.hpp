#pragma once

#include <vector>

#include "server/gate/gate_keeper.hpp"

namespace proctor {

// Edits the comment of each of these runs that is still the last of its head. Call this inside a transaction.
void revise_comments(BotStore& store, GateKeeper keeper, const std::vector<Relabelled>& runs);

}  // namespace proctor
