#include "comm/placement.hpp"

#include <charconv>
#include <cstring>
#include <stdexcept>
#include <string>

namespace kernels {
namespace {

int read_number(const Environment& environment, const char* name) {
  const char* text = environment(name);
  if (text == nullptr) {
    throw std::runtime_error(std::string(name) + " is not set");
  }
  int number = 0;
  const char* end = text + std::strlen(text);
  const auto parsed = std::from_chars(text, end, number);
  if (parsed.ec != std::errc() || parsed.ptr != end || number < 0) {
    throw std::runtime_error(std::string(name) + " is '" + text + "'; expected a whole number");
  }
  return number;
}

Placement read_from(const Environment& environment, const char* rank, const char* ranks,
                    const char* local_rank) {
  const Placement placement{read_number(environment, rank), read_number(environment, ranks),
                            read_number(environment, local_rank)};
  if (placement.rank >= placement.ranks) {
    throw std::runtime_error(std::string(rank) + " is " + std::to_string(placement.rank) + ", but " + ranks +
                             " is " + std::to_string(placement.ranks));
  }
  return placement;
}

}  // namespace

std::optional<Placement> read_placement(const Environment& environment) {
  // Proctor sets these under any launcher, and the launcher's own may be left over from an enclosing job.
  if (environment("PROCTOR_RANK") != nullptr) {
    return read_from(environment, "PROCTOR_RANK", "PROCTOR_WORLD_SIZE", "PROCTOR_LOCAL_RANK");
  }
  // Under mpirun in a Slurm job, Slurm's variables describe mpirun's daemons and not the ranks.
  if (environment("OMPI_COMM_WORLD_RANK") != nullptr) {
    return read_from(environment, "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE",
                     "OMPI_COMM_WORLD_LOCAL_RANK");
  }
  // This tests the local rank, because srun can set PMI_RANK too.
  if (environment("MPI_LOCALRANKID") != nullptr) {
    return read_from(environment, "PMI_RANK", "PMI_SIZE", "MPI_LOCALRANKID");
  }
  if (environment("SLURM_PROCID") != nullptr) {
    const char* ranks =
        environment("SLURM_STEP_NUM_TASKS") != nullptr ? "SLURM_STEP_NUM_TASKS" : "SLURM_NTASKS";
    return read_from(environment, "SLURM_PROCID", ranks, "SLURM_LOCALID");
  }
  return std::nullopt;
}

int device_for(const Placement& placement, int visible_devices) {
  if (visible_devices == 1) {
    return 0;
  }
  if (placement.local_rank >= visible_devices) {
    throw std::runtime_error("rank " + std::to_string(placement.rank) + " is task " +
                             std::to_string(placement.local_rank) + " of its node, which shows only " +
                             std::to_string(visible_devices) + " GPUs");
  }
  return placement.local_rank;
}

}  // namespace kernels
