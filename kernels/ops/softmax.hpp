#pragma once

#include "ops/shape.hpp"

namespace kernels {

// Softmax of each row. Minus infinity masks an element; a wholly masked row gives zeros. Device memory.
void softmax(const float* input, Shape shape, float* output);

}  // namespace kernels
