#pragma once

// Decides whether a branch is green. It goes by the order of commits, so the order in which runs start or end
// plays no part.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "server/state/branch_state.hpp"
#include "server/state/known_tips.hpp"

namespace proctor {

// How the post-merge run of one commit stands. A run counts as `failed` as soon as one of its tests has
// failed.
enum class CommitResult { untested, waiting, running, passed, failed, no_verdict };

struct CommitRun {
  CommitResult result = CommitResult::untested;
  RunId run = 0;
};

enum class BranchColour {
  green,        // the tip has passed
  red,          // the tip has failed, or has no verdict and follows a failure
  testing,      // the tip's run is waiting or running
  unconfirmed,  // the last known tip has passed, but the branch may have moved on
  unknown,      // the tip has no run, or one that ended without a verdict
};

// Positions count commits back from the tip, which is 0.
struct BranchStatus {
  BranchColour colour = BranchColour::unknown;
  CommitRun tip;
  std::optional<size_t> last_green;
  // These three are set if a commit after `last_green` has failed.
  std::optional<size_t> last_failure;
  std::optional<size_t> first_failure;
  std::optional<size_t> red_since;  // `first_failure`, or a culprit before it that had no run of its own
};

// `commits` start with the tip, and each is the first parent of the one before.
BranchStatus assess_branch(const KnownTip& tip, const std::vector<std::string>& commits,
                           const std::function<CommitRun(const std::string&)>& run_of,
                           const BranchState& watch);

}  // namespace proctor
