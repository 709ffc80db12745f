// Defines, for a host compiler, the part of CUDA's device language that the kernels use.
#pragma once

#include <math.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>

#include "emulation/grid.hpp"

#define __global__
#define __device__
#define __host__
#define __launch_bounds__(threads, blocks)
#define __shared__ static

struct alignas(16) float4 {
  float x, y, z, w;
};

struct alignas(16) ulonglong2 {
  unsigned long long x, y;
};

struct alignas(4) uchar4 {
  unsigned char x, y, z, w;
};

inline void __syncthreads() {
  kernels::emulation::block_barrier();
}

inline float __shfl_sync(unsigned mask, float value, int source_lane) {
  if (mask != ~0U) {
    std::abort();  // only whole warps are emulated
  }
  return std::bit_cast<float>(
      kernels::emulation::warp_shuffle(std::bit_cast<std::uint32_t>(value), source_lane));
}

inline float __shfl_xor_sync(unsigned mask, float value, int lane_mask) {
  return __shfl_sync(mask, value, static_cast<int>(threadIdx.x) ^ lane_mask);
}

inline unsigned long long atomicAdd(unsigned long long* target, unsigned long long value) {
  return std::atomic_ref(*target).fetch_add(value, std::memory_order_relaxed);
}

inline unsigned long long atomicMin(unsigned long long* target, unsigned long long value) {
  const std::atomic_ref atomic(*target);
  unsigned long long old = atomic.load(std::memory_order_relaxed);
  while (value < old && !atomic.compare_exchange_weak(old, value, std::memory_order_relaxed)) {
  }
  return old;
}
