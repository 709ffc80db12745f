#include "executor/drivers.hpp"

#include "executor/fleet/local_driver.hpp"
#include "executor/kubernetes/kubernetes_driver.hpp"
#include "executor/slurm/slurm_type.hpp"

namespace proctor {

const ClusterDriver& driver_of(ClusterKind kind) {
  if (kind == ClusterKind::kubernetes) {
    return kubernetes_driver();
  }
  return kind == ClusterKind::slurm ? slurm_driver() : local_driver();
}

}  // namespace proctor
