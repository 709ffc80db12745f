#pragma once

// Keeps a restore from turning a pull request green whose failure the store has forgotten.

#include <optional>
#include <string>
#include <vector>

#include "server/commands/bot.hpp"
#include "server/workers/posted_comment.hpp"

namespace proctor {

// Returns the failures of the runs that have this comment, in the form in which the comment hides them.
std::vector<std::string> failures_to_hide(BotStore& store, const Thread& thread,
                                          const std::string& comment_key);

// Puts a forgotten run's failures back. If its comment does not have them all, the pull request loses its
// passes, and reuses none until a full run has passed.
void restore_evidence(const Bot& bot, const Thread& thread, const PostedComment& comment,
                      const std::optional<PullRequest>& pull);

}  // namespace proctor
