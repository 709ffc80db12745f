#pragma once

// A post-merge run reuses nothing, so it audits the observations by which pull requests have skipped tests.

#include <cstdint>
#include <string>
#include <vector>

#include "server/state/bot_store.hpp"

namespace proctor {

// Returns the owners of the pull requests that were merged into the run's branch since that time. Each has
// reused its own observations, which no run of the branch would otherwise look at. Other pull requests are
// left out, because a false observation would let them turn observation off for everyone.
std::vector<std::string> owners_to_audit(BotStore& store, const BotRun& run, WallTime since);

// The failures that reuse would have called a pass, in all runs of the server.
std::int64_t reuse_misses(BotStore& store);
// Call this inside a transaction of the store.
void add_reuse_misses(BotStore& store, std::int64_t count);

}  // namespace proctor
