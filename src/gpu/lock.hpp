#pragma once

// Keeps two runs on one machine off the same GPU. Each GPU has a file in a folder that all users share.
// The kernel drops a lock when its holder dies, so nothing goes stale.

#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

inline constexpr const char* k_gpu_locks_variable = "PROCTOR_GPU_LOCKS";

std::string gpu_lock_path(const Gpu& gpu);

// Nothing while another run has the GPU, or is next in line for it. It is ours until the descriptor is
// closed.
Result<std::optional<Descriptor>> try_lock_gpu(const std::string& path, bool next_in_line);

// Keeps the run that has the GPU from taking it again. Nothing if another run is next in line already.
std::optional<Descriptor> try_line_up(const std::string& path);

// Child processes inherit this, so the GPU stays taken until all that a killed run left behind is gone.
class GpuInUse {
 public:
  explicit GpuInUse(const std::string& path);
  GpuInUse(GpuInUse&&) noexcept = default;
  ~GpuInUse();

 private:
  Descriptor m_file;
};

}  // namespace proctor
