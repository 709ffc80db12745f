// FP8 block quantisation: e4m3 codes, and one float scale for every 128 columns of a row.
#pragma once

#include <cstdint>

#include "ops/shape.hpp"

namespace kernels {

inline constexpr std::size_t k_fp8_block = 128;

// The pointers refer to device memory.
struct Fp8Matrix {
  Shape shape;
  std::uint8_t* codes;  // rows x columns
  float* scales;        // rows x blocks_per_row(k_fp8_block)
};

// A block's scale maps its largest magnitude to 448, but is at least FLT_MIN. `input` must be finite.
void quantise_fp8(const float* input, const Fp8Matrix& output);

// output[rows] = matrix x vector[columns]
void matvec_fp8(const Fp8Matrix& matrix, const float* vector, float* output);

}  // namespace kernels
