// Loads, stores and arithmetic on four consecutive elements of a row. An access is vectorised if the address
// is aligned and the row has four elements left, and is scalar otherwise. Rows may therefore have any length
// and alignment.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace kernels {

inline constexpr std::size_t k_vec4_size = 4;

template <class Vec4, class Element>
__device__ bool can_vectorise(const Element* row, std::size_t at, std::size_t length) {
  return at + k_vec4_size <= length && reinterpret_cast<std::uintptr_t>(row + at) % sizeof(Vec4) == 0;
}

// Elements past the end read as `padding`.
template <class Vec4, class Element>
__device__ Vec4 load_vec4_as(const Element* row, std::size_t at, std::size_t length, Element padding) {
  if (can_vectorise<Vec4>(row, at, length)) {
    return *reinterpret_cast<const Vec4*>(row + at);
  }
  return {at < length ? row[at] : padding, at + 1 < length ? row[at + 1] : padding,
          at + 2 < length ? row[at + 2] : padding, at + 3 < length ? row[at + 3] : padding};
}

__device__ inline float4 load_vec4(const float* row, std::size_t at, std::size_t length, float padding = 0) {
  return load_vec4_as<float4>(row, at, length, padding);
}

__device__ inline uchar4 load_vec4(const std::uint8_t* row, std::size_t at, std::size_t length) {
  return load_vec4_as<uchar4>(row, at, length, std::uint8_t{0});
}

// Elements past the end are dropped.
template <class Vec4, class Element>
__device__ void store_vec4(Element* row, std::size_t at, std::size_t length, Vec4 vec) {
  if (can_vectorise<Vec4>(row, at, length)) {
    *reinterpret_cast<Vec4*>(row + at) = vec;
    return;
  }
  const Element elements[k_vec4_size] = {vec.x, vec.y, vec.z, vec.w};
  for (std::size_t i = 0; i < k_vec4_size; ++i) {
    if (at + i < length) {
      row[at + i] = elements[i];
    }
  }
}

// The fused multiply-adds are explicit, so that the result does not depend on how the compiler optimises the
// vectorised and the scalar load.
__device__ inline float dot(float4 a, float4 b) {
  return fmaf(a.x, b.x, a.y * b.y) + fmaf(a.z, b.z, a.w * b.w);
}

__device__ inline float4 scaled(float4 a, float factor) {
  return {a.x * factor, a.y * factor, a.z * factor, a.w * factor};
}

__device__ inline float4 add_scaled(float4 sum, float4 a, float factor) {
  return {fmaf(a.x, factor, sum.x), fmaf(a.y, factor, sum.y), fmaf(a.z, factor, sum.z),
          fmaf(a.w, factor, sum.w)};
}

__device__ inline float largest(float4 a) {
  return fmaxf(fmaxf(a.x, a.y), fmaxf(a.z, a.w));
}

__device__ inline float largest_magnitude(float4 a) {
  return largest({fabsf(a.x), fabsf(a.y), fabsf(a.z), fabsf(a.w)});
}

}  // namespace kernels
