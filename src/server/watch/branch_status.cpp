#include "server/watch/branch_status.hpp"

#include <algorithm>

namespace proctor {
namespace {

std::optional<size_t> oldest_cause(const BranchStatus& status, const std::vector<std::string>& commits,
                                   const BranchState& watch) {
  std::optional<size_t> oldest = status.first_failure;
  for (const Breakage& breakage : watch.breakages) {
    if (oldest && breakage.culprit) {
      const auto position =
          static_cast<size_t>(std::ranges::find(commits, breakage.culprit->commit) - commits.begin());
      oldest = position < status.last_green.value_or(commits.size()) ? std::max(*oldest, position) : *oldest;
    }
  }
  return oldest;
}

// The watch knows single tests. So it can tell that a run without a verdict has passed all that failed
// before.
bool is_red_branch(const BranchStatus& status, const KnownTip& tip, const BranchState& watch) {
  if (status.tip.result == CommitResult::failed) {
    return true;
  }
  if (watch.tip.commit == tip.commit && watch.tip.run == status.tip.run) {
    return watch.is_red;
  }
  return status.last_failure || (!status.last_green && watch.is_red);
}

BranchColour colour_of_branch(const BranchStatus& status, const KnownTip& tip, const BranchState& watch) {
  if (is_red_branch(status, tip, watch)) {
    return BranchColour::red;
  }
  switch (status.tip.result) {
    case CommitResult::passed:
      return tip.is_confirmed ? BranchColour::green : BranchColour::unconfirmed;
    case CommitResult::waiting:
    case CommitResult::running:
      return BranchColour::testing;
    default:
      return BranchColour::unknown;
  }
}

}  // namespace

BranchStatus assess_branch(const KnownTip& tip, const std::vector<std::string>& commits,
                           const std::function<CommitRun(const std::string&)>& run_of,
                           const BranchState& watch) {
  BranchStatus status{.tip = run_of(tip.commit)};
  for (size_t position = 0; position < commits.size() && !status.last_green; ++position) {
    const CommitResult result = position == 0 ? status.tip.result : run_of(commits[position]).result;
    if (result == CommitResult::passed) {
      status.last_green = position;
    } else if (result == CommitResult::failed) {
      status.last_failure = status.last_failure.value_or(position);
      status.first_failure = position;
    }
  }
  status.red_since = oldest_cause(status, commits, watch);
  status.colour = colour_of_branch(status, tip, watch);
  return status;
}

}  // namespace proctor
