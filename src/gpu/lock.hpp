#pragma once

// Keeps two runs on one machine off the same GPU. Each GPU has a file in a folder that all users share. The
// file carries three independent byte-range locks: claimed, in use, and reserved. The kernel releases a lock
// when the process that holds it dies, so none goes stale.

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "base/result.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

inline constexpr const char* k_gpu_locks_variable = "PROCTOR_GPU_LOCKS";

// A short text that is the same for all runs that use the same folder of locks.
std::string gpu_lock_scope();
std::string gpu_lock_path(const Gpu& gpu);

// A run's claim on a GPU. Files can be deleted while they are locked, so the claim is also a name in the
// kernel's abstract socket namespace. The files still serve containers, which do not share that namespace.
class GpuLock {
 public:
  // Returns nothing if another run has claimed or reserved the GPU, or if it is marked as in use.
  static Result<std::optional<GpuLock>> try_lock(const Gpu& gpu, bool has_reservation);

  // True if another run is waiting for the GPU.
  bool is_reserved() const;
  // Makes and locks anew those of its files that have been deleted.
  void restore_files();

 private:
  struct File {
    std::string path;
    Descriptor descriptor;
  };

  std::vector<File> m_files;  // the first is that of `gpu_lock_path`
  std::vector<Descriptor> m_names;
};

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
