#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Answers GitHub's merge queue. A group gets one full run, whose verdict is its commit's status.
ForgeResult<Decision> decide_merge_group(const Bot& bot, const Repository& repository,
                                         const MergeGroupChanged& group);

}  // namespace proctor
