#pragma once

#include <functional>
#include <optional>

namespace kernels {

// Where one process stands in a job of one process per rank.
struct Placement {
  int rank;
  int ranks;
  int local_rank;  // among the processes of its node
};

using Environment = std::function<const char*(const char* name)>;

// From Open MPI's variables, or else Slurm's; nothing if neither started this process.
// Throws std::runtime_error if they are incomplete or out of range.
std::optional<Placement> read_placement(const Environment& environment);

// A launcher shows a process either its own GPU alone, or all of the node's.
int device_for(const Placement& placement, int visible_devices);

}  // namespace kernels
