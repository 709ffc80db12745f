#pragma once

#include <string>
#include <vector>

#include "app/use_case.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

struct WaiveMergeResult {
  struct Conflict {
    std::string name;  // the waiver's scope and test
    Location where;    // in the merged file
    std::string message;
  };

  std::vector<Conflict> conflicts;
};

// The use case of `waive merge`. It writes the merged file over `ours`, with markers around each conflict.
UseCaseResult<WaiveMergeResult> waive_merge(const WaiveMergeRequest& request, Diagnostics& diagnostics);

}  // namespace proctor
