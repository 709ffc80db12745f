#pragma once

// Finds the tests that the names in a JUnit file stand for.

#include <functional>
#include <string>
#include <vector>

#include "waivers/failures.hpp"
#include "waivers/junit_file.hpp"

namespace proctor {

struct JunitContext {
  // True if the path, which counts from the project's root, is a file or a folder.
  std::function<bool(const std::string&)> exists;
  // GoogleTest does not write its binary's name into the report. If several binaries are listed, the first of
  // these hints that fits only one of them decides. Each is a list of names for the binary.
  std::vector<std::vector<std::string>> binary_hints;
};

// A failure that fits no test of the project, or several, is left out with a warning.
std::vector<ReportedFailure> identify_failures(const TestIndex& index,
                                               const std::vector<JunitFailure>& failures,
                                               const JunitContext& context, Diagnostics& diagnostics);

}  // namespace proctor
