#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

const ClusterDriver& driver_of(ClusterKind kind);

}  // namespace proctor
