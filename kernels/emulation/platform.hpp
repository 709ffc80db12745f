// The chip, the driver and the build that the emulation imitates. Environment variables choose them.
#pragma once

#include <cuda_runtime.h>

#include <vector>

namespace kernels::emulation {

// PROCTOR_EMULATED_SM, or 121.
int architecture();
// PROCTOR_EMULATED_BUILT_FOR, such as "80,90", or the device's own architecture.
std::vector<int> built_architectures();
// PROCTOR_EMULATED_DRIVER, such as 12040 for CUDA 12.4 or 0 for no driver, or the toolkit's version.
int driver_version();
// PROCTOR_EMULATED_TOOLKIT, or 13000.
int toolkit_version();
// PROCTOR_EMULATED_NCCL, such as 22809.
int nccl_library_version();
// PROCTOR_EMULATED_MEMINFO. If it is set, the devices share the memory that this file describes, and it takes
// the place of /proc/meminfo. Otherwise this is null.
const char* unified_meminfo();

// A driver serves the runtimes of its own major version and of earlier ones.
bool driver_serves_runtime();

struct LoadedCode {
  cudaError_t error;
  int architecture;  // that it was compiled for
};

// Chooses among the built architectures as the driver does.
LoadedCode load_code();

}  // namespace kernels::emulation
