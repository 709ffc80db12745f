#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Answers GitHub's merge queue. A group gets one full run, whose verdict is its commit's status.
ForgeResult<Decision> decide_merge_group(const Bot& bot, const Repository& repository,
                                         const MergeGroupChanged& group);

// Stores those of the forge's `merge_groups` that are new, without answering them.
void note_listed_groups(const Bot& bot, const std::vector<MergeGroupChanged>& listed);

}  // namespace proctor
