#pragma once

#include "server/commands/bot.hpp"
#include "server/state/branch_state.hpp"
#include "server/watch/branch_history.hpp"

namespace proctor {

// Tells each open pull request whose head has met a failure of the branch which commit caused it. A pull
// request has one such comment, which is edited.
Decision decide_pull_notices(const Bot& bot, BranchHistory& history, const Repository& repository,
                             const BranchState& state);

}  // namespace proctor
