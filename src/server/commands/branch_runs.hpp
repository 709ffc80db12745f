#pragma once

// The runs that follow a push to a watched branch.

#include "server/commands/bot.hpp"

namespace proctor {

ForgeResult<Decision> decide_post_merge(const Bot& bot, const Repository& repository,
                                        const BranchPushed& push);
// Says in the commit's status that its run could not be queued.
Decision report_lost_push(const Bot& bot, const BranchPushed& push, const std::string& why);

}  // namespace proctor
