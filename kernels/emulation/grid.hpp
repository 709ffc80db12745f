// Runs a one-dimensional CUDA grid on the host. Blocks run one after another, with one fiber per CUDA thread.
#pragma once

#include <cstdint>

namespace kernels::emulation {

inline constexpr unsigned k_max_block_threads = 1024;

enum class GridResult {
  Finished,
  // Some threads wait at a barrier or shuffle that the others never reach. On a GPU this is undefined
  // behaviour.
  Diverged,
};

// Every thread calls `kernel(arguments)`. Only one grid may run at a time in the whole process.
GridResult run_grid(unsigned blocks, unsigned threads, void (*kernel)(const void*), const void* arguments);

// Only the threads of a running grid may call these two functions. As on a GPU, a shuffle is not a memory
// barrier.
void block_barrier();
std::uint32_t warp_shuffle(std::uint32_t value, unsigned source_lane);

struct Index {
  unsigned x;
};

}  // namespace kernels::emulation

extern kernels::emulation::Index threadIdx, blockIdx, blockDim, gridDim;
