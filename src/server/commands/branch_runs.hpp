#pragma once

// The runs that no comment asks for.

#include "server/commands/bot.hpp"

namespace proctor {

ForgeResult<Decision> decide_post_merge(const Bot& bot, const Repository& repository,
                                        const BranchPushed& push);

}  // namespace proctor
