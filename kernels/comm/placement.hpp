#pragma once

#include <functional>
#include <optional>

namespace kernels {

// The rank of this process in a job that has one process per rank.
struct Placement {
  int rank;
  int ranks;
  int local_rank;  // among the processes of its node
};

using Environment = std::function<const char*(const char* name)>;

// Reads Proctor's variables, or else Open MPI's, MPICH's or Slurm's. Returns nothing if none are set. Throws
// std::runtime_error if the variables are incomplete or out of range.
std::optional<Placement> read_placement(const Environment& environment);

// Returns the device that this rank uses. A launcher makes either the rank's own GPU or all of the node's
// GPUs visible.
int device_for(const Placement& placement, int visible_devices);

}  // namespace kernels
