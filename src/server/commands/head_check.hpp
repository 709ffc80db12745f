#pragma once

// Keeps a command from acting on a commit that its writer has not seen.

#include <string>

#include "server/commands/planned_commands.hpp"

namespace proctor {

// Says, in Markdown, why the head may not be the commit that was meant. Returns an empty text if the command
// may act on it. `overrides` is true if the command uses the rights of the skip list.
std::string unseen_head_refusal(const PullCommand& context, bool overrides);

// Asks for the same command again with the head's whole id, in Markdown.
std::string ask_for_commit(const PullCommand& context);

}  // namespace proctor
