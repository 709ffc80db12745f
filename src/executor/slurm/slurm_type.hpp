#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

// Runs tests in Slurm jobs, on nodes that share a file system with this machine.
const ClusterDriver& slurm_driver();

}  // namespace proctor
