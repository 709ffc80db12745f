#pragma once

// Chooses the merge that a command on a pull request is about, and plans it.

#include <optional>
#include <string>

#include "server/commands/bot.hpp"

namespace proctor {

enum class MergeChoice {
  target_tip,
  // The merge of the head's newest run, so that results add up. The tip is taken in its place if there is no
  // such run, if the target is another branch now, or if that merge is older than `reuse_days`.
  last_merge,
};

// A full run takes the tip, and a partial one stays on the last merge.
MergeChoice merge_choice_for(const RunOptions& options);

struct PlannedPull {
  Revision revision;
  std::optional<Preparation> prepared;  // absent if there is a refusal
  std::string refusal;                  // why nothing can be checked out, in Markdown
};

Result<PlannedPull> plan_pull(const Bot& bot, const Repository& repository, const PullRequest& pull,
                              const RunOptions& options, MergeChoice choice, bool retry);

}  // namespace proctor
