#pragma once

// Keeps two runs on one machine off the same GPU. Each GPU has a file in a folder that all users share. The
// file carries three independent byte-range locks: claimed, in use, and reserved. The kernel releases a lock
// when the process that holds it dies, so none goes stale.

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

inline constexpr const char* k_gpu_locks_variable = "PROCTOR_GPU_LOCKS";

std::string gpu_lock_path(const Gpu& gpu);

// Claims the GPU until the descriptor is closed. Returns nothing if another run has claimed or reserved it.
Result<std::optional<Descriptor>> try_lock_gpu(const std::string& path, bool has_reservation);

// Reserves the GPU, so that the run which has it now cannot claim it again. Returns nothing if another run
// has reserved it already.
std::optional<Descriptor> try_reserve_gpu(const std::string& path);

// Marks a GPU as in use. Child processes inherit the mark, so after a run is killed the GPU stays taken until
// all of the run's processes are gone.
class GpuInUse {
 public:
  explicit GpuInUse(const std::string& path);
  GpuInUse(GpuInUse&&) noexcept = default;
  ~GpuInUse();

 private:
  Descriptor m_file;
};

}  // namespace proctor
