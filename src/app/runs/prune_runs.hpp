#pragma once

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"
#include "store/store.hpp"

namespace proctor {

// The use case of `prune`.
UseCaseResult<Pruned> prune_runs(const Project& project, const PruneRequest& request,
                                 Diagnostics& diagnostics);

}  // namespace proctor
