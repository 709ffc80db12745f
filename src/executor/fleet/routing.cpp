#include "executor/fleet/routing.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// A cluster with H100 serves a stage on DGX_H100, and the other way round. One with DGX_H100 does not serve
// H100_PCIe, because both names then say more than the type.
bool serves(const std::string& listed, const GpuTypes& types, const StageDefinition& stage) {
  const bool is_cpu = equal_ignoring_case(listed, k_no_gpu);
  if (stage.takes_all_gpus()) {
    return true;
  }
  if (stage.gpus == 0 || is_cpu) {
    return stage.gpus == 0 && is_cpu;
  }
  if (!stage.gpu_type || listed == k_any_gpu || equal_ignoring_case(listed, stage.gpu)) {
    return true;
  }
  const std::string& wanted = stage.gpu_type->name;
  const GpuType* type = types.resolve(listed);
  return type != nullptr && type->name == wanted &&
         (equal_ignoring_case(listed, wanted) || equal_ignoring_case(stage.gpu, wanted));
}

std::string explain_missing_type(const StageDefinition& stage) {
  if (stage.gpus > 0 && !stage.gpu_type) {
    return "no cluster has a GPU; add a type to the gpu_types of one";
  }
  return fmt::format("no cluster has {}; add it to the gpu_types of one",
                     stage.gpus == 0 ? k_no_gpu : stage.gpu);
}

}  // namespace

Route route_among(const std::vector<ClusterSpec>& clusters, const GpuTypes& types,
                  const StageDefinition& stage, const ClusterShortfall& shortfall) {
  Route route;
  std::vector<std::string> reasons;
  std::string local;
  for (const ClusterSpec& cluster : clusters) {
    if (std::ranges::none_of(cluster.gpu_types,
                             [&](const std::string& type) { return serves(type, types, stage); })) {
      continue;
    }
    if (const auto lack = shortfall(cluster)) {
      reasons.push_back(cluster.name + ": " + *lack);
    } else {
      route.clusters.push_back(cluster.name);
      local = cluster.kind == ClusterKind::local ? cluster.name : local;
    }
  }
  if (!stage.image.empty() && route.clusters.size() > 1) {
    std::erase(route.clusters, local);
  }
  if (route.clusters.empty()) {
    route.refusal =
        reasons.empty() ? explain_missing_type(stage) : "no cluster can run it (" + join(reasons, "; ") + ")";
  }
  return route;
}

}  // namespace proctor
