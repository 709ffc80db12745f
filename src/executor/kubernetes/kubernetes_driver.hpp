#pragma once

#include "executor/common/cluster_driver.hpp"

namespace proctor {

const ClusterDriver& kubernetes_driver();

}  // namespace proctor
