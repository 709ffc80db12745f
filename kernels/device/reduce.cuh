// Warp and block reductions. Every thread of the warp or block must call them, and every thread gets the
// result.
#pragma once

#include "device/launch.cuh"

namespace kernels {

inline constexpr unsigned k_whole_warp = 0xFFFFFFFFU;

struct Sum {
  __device__ float operator()(float a, float b) const { return a + b; }
};

struct Max {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Reduces within each group of `width` consecutive lanes, where `width` is a power of two. The whole warp
// must call it, whatever the width.
template <class Combine>
__device__ float warp_reduce(float value, Combine combine, int width = k_warp_lanes) {
  for (int distance = width / 2; distance > 0; distance /= 2) {
    value = combine(value, __shfl_xor_sync(k_whole_warp, value, distance));
  }
  return value;
}

template <class Combine>
__device__ float block_reduce(float value, Combine combine) {
  __shared__ float partial[k_block_warps];
  value = warp_reduce(value, combine);
  if (lane() == 0) {
    partial[threadIdx.x / k_warp_lanes] = value;
  }
  __syncthreads();
  value = partial[0];
  for (unsigned warp = 1; warp < k_block_warps; ++warp) {
    value = combine(value, partial[warp]);
  }
  __syncthreads();  // the next call overwrites `partial`
  return value;
}

}  // namespace kernels
