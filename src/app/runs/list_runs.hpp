#pragma once

#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"
#include "store/store.hpp"

namespace proctor {

// The use case of `runs`. The newest run comes first.
UseCaseResult<std::vector<RunSummary>> list_runs(const Project& project, const RunsRequest& request);

}  // namespace proctor
