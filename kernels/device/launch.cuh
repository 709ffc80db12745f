// Kernel launches, and helpers for grid-stride loops, with which a grid of any size covers any number of
// items.
#pragma once

#include <cstddef>

#include "runtime/check.hpp"
#include "runtime/device.hpp"

#ifdef KERNELS_EMULATED
#include "emulation/launch.hpp"
#define KERNELS_UNROLL
#else
// An array stays in registers only if every loop over it is unrolled.
#define KERNELS_UNROLL _Pragma("unroll")
#endif

namespace kernels {

inline constexpr unsigned k_warp_lanes = 32;
inline constexpr unsigned k_block_threads = 128;
inline constexpr unsigned k_block_warps = k_block_threads / k_warp_lanes;

// How many threads share one item of work.
enum class Per : unsigned { Thread = 1, Warp = k_warp_lanes, Block = k_block_threads };

// A kernel's loop is `for (i = first_item(per); i < items; i += item_stride(per))`. The threads that share an
// item run the same iterations, so the loop body may use shuffles (Per::Warp) or barriers (Per::Block).
__device__ inline std::size_t first_item(Per per) {
  return (std::size_t{blockIdx.x} * k_block_threads + threadIdx.x) / static_cast<unsigned>(per);
}

__device__ inline std::size_t item_stride(Per per) {
  return std::size_t{gridDim.x} * k_block_threads / static_cast<unsigned>(per);
}

__device__ inline unsigned lane() {
  return threadIdx.x % k_warp_lanes;
}

// Calls `use(i, load(i))` for i = first, first + stride, ... below `end`, in that order. It starts several
// loads before the first use, because one load for each thread is too little to keep HBM busy.
template <class Load, class Use>
__device__ void for_each_loaded(std::size_t first, std::size_t end, std::size_t stride, Load load, Use use) {
  constexpr unsigned k_loads = 4;
  for (; first < end; first += k_loads * stride) {
    decltype(load(first)) loaded[k_loads]{};
    KERNELS_UNROLL
    for (unsigned i = 0; i < k_loads; ++i) {
      if (first + i * stride < end) {
        loaded[i] = load(first + i * stride);
      }
    }
    KERNELS_UNROLL
    for (unsigned i = 0; i < k_loads; ++i) {
      if (first + i * stride < end) {
        use(first + i * stride, loaded[i]);
      }
    }
  }
}

// If there are no items, nothing is launched, because CUDA rejects an empty grid.
template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), std::size_t items, Per per, Arguments... arguments) {
  if (items == 0) {
    return;
  }
  // A GPU gets many times the blocks that it can hold, so that little time is lost when the last of them do
  // not fill it. The emulation gets few, so that small shapes need several iterations.
  const std::size_t blocks_per_multiprocessor = is_emulated() ? 4 : 128;
  const std::size_t wanted = (items * static_cast<unsigned>(per) + k_block_threads - 1) / k_block_threads;
  const std::size_t most = blocks_per_multiprocessor * multiprocessor_count();
  const auto blocks = static_cast<unsigned>(wanted < most ? wanted : most);
#ifdef KERNELS_EMULATED
  emulation::launch(kernel, blocks, k_block_threads, arguments...);
#else
  kernel<<<blocks, k_block_threads>>>(arguments...);
#endif
  check(cudaGetLastError(), "a kernel launch");
}

}  // namespace kernels
