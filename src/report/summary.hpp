#pragma once

#include <string>
#include <vector>

#include "report/terminal.hpp"

namespace proctor {

struct SummaryOptions {
  Terminal terminal;
  std::vector<std::string> program{"proctor"};  // the command that starts Proctor for this project
  bool every_test = false;
};

// Returns the facts that qualify the verdict, such as that the run was partial.
std::vector<std::string> run_caveats(const RunRecord& run);

// Shows each failure with the end of its log and the command that repeats it, then the stages, then the
// verdict.
std::string format_summary(const RunRecord& run, const SummaryOptions& options);

}  // namespace proctor
