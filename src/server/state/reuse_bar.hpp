#pragma once

// After a restore, a pull request may have had failures that nothing shows any longer. An earlier pass of
// such a test must not be reused, so the pull request reuses none until a full run has passed.

#include "server/state/bot_store.hpp"

namespace proctor {

void bar_reuse(BotStore& store, const Thread& thread);
bool is_reuse_barred(BotStore& store, const Thread& thread);

}  // namespace proctor
