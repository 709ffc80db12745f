#pragma once

#include "app/project.hpp"
#include "options/run_options.hpp"
#include "report/github_matrix.hpp"

namespace proctor {

// Returns the flags that make each job of a matrix run its part as a single run would. Reports an error for
// an option that cannot be split over machines.
MatrixFlags matrix_flags(const Project& project, const RunOptions& options, const LocalOptions& local,
                         Diagnostics& diagnostics);

}  // namespace proctor
