#pragma once

// Puts the events of a watched branch into the outbox. Call these functions in a transaction of the store.

#include <vector>

#include "server/commands/bot.hpp"
#include "server/state/branch_state.hpp"

namespace proctor {

// Says that `report` has turned the branch red, or green if there are no failures.
void announce_colour(const Bot& bot, const BranchState& state, const TestedAt& report,
                     const std::vector<BranchFailure>& failures);
// Also comments on the culprit's pull request.
void announce_culprit(const Bot& bot, const BranchState& state, const Breakage& breakage);

}  // namespace proctor
