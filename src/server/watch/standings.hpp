#pragma once

// Decides which tests fail on a branch. The order in which reports arrive plays no part.

#include <vector>

#include "server/state/branch_state.hpp"
#include "server/watch/commit_line.hpp"

namespace proctor {

// Ignores the report of a commit that a force push has taken off the line.
void add_report(BranchTests& tests, const BranchReport& report, const CommitLine& line);

// Returns the newest failure of each test that fails. The branch is green if there is none.
std::vector<BranchFailure> current_failures(const BranchTests& tests);

}  // namespace proctor
