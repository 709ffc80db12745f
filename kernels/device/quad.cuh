// Four neighbours of a row at a time: one vector access where the address allows it and the row has four
// elements left, single accesses otherwise. So rows may have any length and start anywhere.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdint>

namespace kernels {

inline constexpr std::size_t k_quad = 4;

template <class Quad, class Element>
__device__ bool is_whole_quad(const Element* row, std::size_t at, std::size_t length) {
  return at + k_quad <= length && reinterpret_cast<std::uintptr_t>(row + at) % sizeof(Quad) == 0;
}

// Elements past the end read as `padding`.
template <class Quad, class Element>
__device__ Quad load_quad_as(const Element* row, std::size_t at, std::size_t length, Element padding) {
  if (is_whole_quad<Quad>(row, at, length)) {
    return *reinterpret_cast<const Quad*>(row + at);
  }
  return {at < length ? row[at] : padding, at + 1 < length ? row[at + 1] : padding,
          at + 2 < length ? row[at + 2] : padding, at + 3 < length ? row[at + 3] : padding};
}

__device__ inline float4 load_quad(const float* row, std::size_t at, std::size_t length, float padding = 0) {
  return load_quad_as<float4>(row, at, length, padding);
}

__device__ inline uchar4 load_quad(const std::uint8_t* row, std::size_t at, std::size_t length) {
  return load_quad_as<uchar4>(row, at, length, std::uint8_t{0});
}

// Elements past the end are dropped.
template <class Quad, class Element>
__device__ void store_quad(Element* row, std::size_t at, std::size_t length, Quad quad) {
  if (is_whole_quad<Quad>(row, at, length)) {
    *reinterpret_cast<Quad*>(row + at) = quad;
    return;
  }
  const Element elements[k_quad] = {quad.x, quad.y, quad.z, quad.w};
  for (std::size_t i = 0; i < k_quad; ++i) {
    if (at + i < length) {
      row[at + i] = elements[i];
    }
  }
}

// The fused operations are spelt out, so the result cannot depend on how a compiler treats each load path.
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
