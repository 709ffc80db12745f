#pragma once

#include "server/commands/bot.hpp"

namespace proctor {

// Deals with one event of the inbox; false when none is due. Several threads may do so at once.
bool handle_next_event(const Bot& bot);

}  // namespace proctor
