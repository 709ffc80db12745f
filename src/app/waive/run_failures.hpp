#pragma once

#include <string>
#include <vector>

#include "app/project.hpp"
#include "plan/test_names.hpp"
#include "waivers/failures.hpp"

namespace proctor {

// Returns the failures of a value of --from-run: a stored run's number, "last", a JUnit file, or a run's
// JSON. `tests` are those that the user has named. They may say which binary wrote a GoogleTest report.
std::vector<ReportedFailure> read_failures(const Project& project, const TestResolver& resolver,
                                           const std::string& source, const std::vector<std::string>& tests,
                                           Diagnostics& diagnostics);

// Returns "the last run", "run 7", or the file's name.
std::string describe_run_source(const std::string& source);

}  // namespace proctor
