// NVFP4: e2m1 codes in blocks of 16, an e4m3 scale per block, and one float scale for the whole matrix.
#pragma once

#include <cstdint>

#include "ops/shape.hpp"

namespace kernels {

inline constexpr std::size_t k_nvfp4_block = 16;
inline constexpr std::size_t k_nvfp4_block_bytes = k_nvfp4_block / 2;

// The pointers refer to device memory. A row's last block is padded with zeros.
struct Nvfp4Matrix {
  Shape shape;
  float global_scale;    // positive; set it to largest magnitude / (6 x 448) to use the whole range
  std::uint8_t* codes;   // 8 bytes per block, even columns in the low nibbles; aligned to 2 bytes
  std::uint8_t* scales;  // rows x blocks_per_row(k_nvfp4_block)
};

// A block whose scale rounds to zero gets zero codes. `input` must be finite.
void quantise_nvfp4(const float* input, const Nvfp4Matrix& output);

// output[rows] = matrix x vector[columns]
void matvec_nvfp4(const Nvfp4Matrix& matrix, const float* vector, float* output);

}  // namespace kernels
