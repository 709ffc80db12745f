#pragma once

// A probe or a shell gets an allocation of its own through salloc, on nodes that the stage's tests could get.

#include "executor/common/executor_type.hpp"

namespace proctor {

Result<Command> probe_in_allocation(const ClusterSpec& cluster, const StageProbe& request);
Result<ExitStatus> shell_in_allocation(const ClusterSpec& cluster, const ShellRequest& request);

}  // namespace proctor
