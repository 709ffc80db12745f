#pragma once

// Decides which of a fleet's clusters a stage may go to.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "executor/common/executor_type.hpp"

namespace proctor {

// Says why a cluster that has the stage's GPU type still cannot run it.
using ClusterShortfall = std::function<std::optional<std::string>(const ClusterSpec&)>;

// The route keeps the order of `clusters`. This machine runs no images, so it gets a stage that names one
// only if no other cluster can run that stage.
Route route_among(const std::vector<ClusterSpec>& clusters, const GpuTypes& types,
                  const StageDefinition& stage, const ClusterShortfall& shortfall);

}  // namespace proctor
