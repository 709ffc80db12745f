#pragma once

// A plan as the jobs of another CI system, in the form of GitHub Actions' `strategy.matrix`.

#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "plan/plan.hpp"

namespace proctor {

// What of the plan's command line its jobs carry over.
struct MatrixFlags {
  std::vector<std::string> tests;   // the --test patterns; a job gets those that match in its stage
  std::vector<std::string> shared;  // for every job
};

// One line of JSON. Jobs share no workspace, so a stage that another needs runs inside that one's job and
// gets none of its own. More jobs than GitHub takes are an error.
std::string github_matrix(const Plan& plan, const MatrixFlags& flags, Diagnostics& diagnostics);

}  // namespace proctor
