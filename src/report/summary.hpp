#pragma once

#include <string>
#include <vector>

#include "report/terminal.hpp"

namespace proctor {

struct SummaryOptions {
  Terminal terminal;
  std::vector<std::string> program{"proctor"};  // the command that starts Proctor for this project
  bool every_test = false;                      // also shows the output of every failure
};

// Returns "Run 7", or "Run of 4 jobs" for a record that was joined from their files.
std::string run_name(const RunHeader& header);

// Returns the facts that qualify the verdict, such as that the run was partial.
std::vector<std::string> run_caveats(const RunRecord& run);

// Shows each distinct error with the end of a log, the command that repeats it and the other tests that have
// it. The stages and the verdict follow.
std::string format_summary(const RunRecord& run, const SummaryOptions& options);

}  // namespace proctor
