#pragma once

#include "executor/common/executor_type.hpp"

namespace proctor {

// Runs tests in Slurm jobs, on nodes that share a file system with this machine.
const ExecutorType& slurm_executor_type();

}  // namespace proctor
