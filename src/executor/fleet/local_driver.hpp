#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

// This machine, as one of a fleet's clusters.
const ClusterDriver& local_driver();

}  // namespace proctor
