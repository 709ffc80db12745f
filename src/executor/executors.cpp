#include "executor/executors.hpp"

#include "executor/drivers.hpp"
#include "executor/fleet/fleet_type.hpp"
#include "executor/kubernetes/kubernetes_driver.hpp"
#include "executor/local/local_type.hpp"
#include "executor/one_cluster_type.hpp"
#include "executor/slurm/slurm_type.hpp"

namespace proctor {
namespace {

// A new executor is added to this list. The first is the default.
std::vector<const ExecutorType*> executor_types() {
  static const OneClusterType slurm(ClusterKind::slurm, slurm_driver());
  static const OneClusterType kubernetes(ClusterKind::kubernetes, kubernetes_driver());
  static const FleetType fleet(driver_of);
  return {&local_executor_type(), &slurm, &kubernetes, &fleet};
}

}  // namespace

const ExecutorType& default_executor() {
  return *executor_types().front();
}

const ExecutorType* find_executor(std::string_view name) {
  for (const ExecutorType* type : executor_types()) {
    if (type->info().name == name) {
      return type;
    }
  }
  return nullptr;
}

std::vector<std::string> executor_names() {
  std::vector<std::string> names;
  for (const ExecutorType* type : executor_types()) {
    names.push_back(type->info().name);
  }
  return names;
}

}  // namespace proctor
