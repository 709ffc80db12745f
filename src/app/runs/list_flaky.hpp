#pragma once

#include <vector>

#include "app/flaky_tests.hpp"
#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"

namespace proctor {

struct FlakyListing {
  std::vector<FlakyTest> tests;  // the one that lost the most GPU time first
  size_t total = 0;              // including the tests beyond the limit
};

// The use case of `flaky`. It reports warnings about the project's files only together with errors.
UseCaseResult<FlakyListing> list_flaky_tests(const Project& project, const FlakyRequest& request,
                                             Diagnostics& diagnostics);

}  // namespace proctor
