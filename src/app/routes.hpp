#pragma once

// What planning finds out about the clusters of an executor, without asking them.

#include "options/run_options.hpp"
#include "plan/plan.hpp"

namespace proctor {

// Reports an executor that has no cluster, and an inventory that it has no use for.
void check_executor(const Config& config, const LocalOptions& local, Diagnostics& diagnostics);

// Notes in each stage where it would go, or why it can go nowhere.
void route_stages(Plan& plan, const LocalOptions& local, Diagnostics& diagnostics);

}  // namespace proctor
