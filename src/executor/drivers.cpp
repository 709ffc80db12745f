#include "executor/drivers.hpp"

#include "executor/fleet/local_driver.hpp"
#include "executor/slurm/slurm_type.hpp"

namespace proctor {

const ClusterDriver& driver_of(ClusterKind kind) {
  return kind == ClusterKind::slurm ? slurm_driver() : local_driver();
}

}  // namespace proctor
