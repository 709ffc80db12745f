#pragma once

// Keeps a command from acting on a commit that its writer has not seen.

#include <optional>
#include <string>

#include "server/commands/planned_commands.hpp"

namespace proctor {

// Says, in Markdown, why the head may not be the commit that was meant. Returns an empty text if the command
// may act on it. `overrides` is true if the command uses the rights of the skip list.
std::string unseen_head_refusal(const PullCommand& context, bool overrides);

// Returns an open pull request with the same head and another target, unless the command's writer is on the
// skip list. A status belongs to a commit, so a success against a target that requires less would count for
// that one too.
std::optional<int> rival_pull(const PullCommand& context);

// Asks for the same command again with the head's whole id, in Markdown.
std::string ask_for_commit(const PullCommand& context);

}  // namespace proctor
