#pragma once

#include "ops/shape.hpp"

namespace kernels {

// Divides each row by sqrt(mean square + epsilon) and multiplies it by weight[columns]. The pointers refer to
// device memory.
void rmsnorm(const float* input, const float* weight, Shape shape, float epsilon, float* output);

}  // namespace kernels
