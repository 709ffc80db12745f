#pragma once

#include "app/project.hpp"
#include "options/run_options.hpp"
#include "report/github_matrix.hpp"

namespace proctor {

// What each job of a matrix must be told, so that it runs its part as one whole run would. Options that
// cannot be split over machines are errors.
MatrixFlags matrix_flags(const Project& project, const RunOptions& options, const LocalOptions& local,
                         Diagnostics& diagnostics);

}  // namespace proctor
