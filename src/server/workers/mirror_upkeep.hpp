#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Collects the garbage of every mirror, and returns the time until it should be done again. What an open run,
// a kept workspace or an open pull request still needs is kept, however old it is.
Seconds collect_mirror_garbage(const Bot& bot);

}  // namespace proctor
