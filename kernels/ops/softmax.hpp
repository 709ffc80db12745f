#pragma once

#include "ops/shape.hpp"

namespace kernels {

// Computes the softmax of each row. Minus infinity masks an element, and a fully masked row gives zeros. The
// pointers refer to device memory.
void softmax(const float* input, Shape shape, float* output);

}  // namespace kernels
