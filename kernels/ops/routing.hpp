// Kernels that reorder rows before and after an expert-parallel exchange. The pointers refer to device
// memory.
#pragma once

#include <cstdint>

#include "ops/shape.hpp"

namespace kernels {

// output[r] = rows[sources[r]]
void gather_rows(const float* rows, const std::uint32_t* sources, Shape output_shape, float* output);

// output[r] = the sum over k < top_k of weights[r][k] x rows[sources[r][k]]
void combine_rows(const float* rows, const std::uint32_t* sources, const float* weights, std::size_t top_k,
                  Shape output_shape, float* output);

}  // namespace kernels
