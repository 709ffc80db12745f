#pragma once

#include <string>
#include <vector>

#include "app/bisect/commit_planning.hpp"
#include "app/run_observer.hpp"
#include "app/use_case.hpp"
#include "git/commit_range.hpp"

namespace proctor {

// All that is known about the test at one commit.
struct CommitEvidence {
  DescribedCommit commit;
  std::vector<JudgedExecution> executions;
  // What the stores said, or why the commit cannot be tested, before anything ran there.
  std::vector<JudgedExecution> stored;
};

struct BisectResult {
  BisectTarget target;
  std::string error;                    // at the bad end; empty if the test did not fail there
  std::vector<CommitEvidence> commits;  // from the good end to the bad end
  size_t relevant = 0;                  // the commits that could matter
  BisectConclusion conclusion;
  std::string store;  // the folder that holds the runs
  std::vector<RunId> runs;
  size_t executions = 0;
};

// The use case of `bisect`.
UseCaseResult<BisectResult> bisect(const Project& project, const BisectRequest& request,
                                   RunObserver& observer);

}  // namespace proctor
