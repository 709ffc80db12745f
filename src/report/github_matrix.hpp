#pragma once

// Turns a plan into jobs for another CI system, in the form of GitHub Actions' `strategy.matrix`.

#include <string>
#include <vector>

#include "base/diagnostics.hpp"
#include "plan/plan.hpp"

namespace proctor {

// The flags of the plan's command line that are passed on to its jobs.
struct MatrixFlags {
  std::vector<std::string> tests;   // the --test patterns; a job gets those that match in its stage
  std::vector<std::string> shared;  // every job gets these
};

// Returns one line of JSON. Jobs share no workspace, so if one stage needs another, both run in the same job,
// and the needed stage gets no job of its own. Reports an error if there are more jobs than GitHub allows.
std::string github_matrix(const Plan& plan, const MatrixFlags& flags, Diagnostics& diagnostics);

}  // namespace proctor
