#pragma once

#include <string>
#include <vector>

#include "report/terminal.hpp"

namespace proctor {

struct SummaryOptions {
  Terminal terminal;
  std::vector<std::string> program{"proctor"};  // the words that start this project's proctor from here
  bool every_test = false;
};

// What a reader must know to weigh the verdict, such as that the run was partial.
std::vector<std::string> run_caveats(const RunRecord& run);

// Each failure with its log's tail and the command that repeats it, then the stages, then the verdict.
std::string format_summary(const RunRecord& run, const SummaryOptions& options);

}  // namespace proctor
