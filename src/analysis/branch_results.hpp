#pragma once

// Which runs count as results of the target branch, and the baselines that their metrics give.

#include <string>
#include <vector>

#include "analysis/observation.hpp"
#include "base/commits.hpp"
#include "catalog/catalog.hpp"

namespace proctor {

// True for a clean run on one of the branch's commits. A pull request's run never counts, even once its
// commit has been merged.
bool is_branch_result(const Observation& seen, const TargetBranch& target);

// The branch's name without its remote. It is empty if the target was given as a commit.
std::string branch_name(const TargetBranch& target);

// True if the commit is the one that is tested, or one of its ancestors on the branch.
bool is_in_change(const std::string& commit, const TargetBranch& target);

// The metrics of a test that has passed in a run of a branch.
struct MeasuredPass {
  BaselineKey key;
  std::string device;
  std::string branch;
  std::string commit;
  RunId run = 0;
  std::vector<Metric> metrics;
};

// Takes the passes on the newest commits. With the name of a `watched` branch, these are that branch's own,
// wherever the change has left it. Otherwise they are those on the commits that the change contains.
Baselines baselines_from(std::vector<MeasuredPass> passes, const TargetBranch& target,
                         const std::string& watched);

}  // namespace proctor
