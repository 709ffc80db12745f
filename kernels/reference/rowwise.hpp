// RMSNorm and softmax in double precision, with first-order bounds on the error of a float kernel.
#pragma once

#include <vector>

#include "ops/shape.hpp"
#include "reference/expected.hpp"

namespace kernels::reference {

std::vector<Expected> rmsnorm(const std::vector<float>& input, const std::vector<float>& weight, Shape shape,
                              float epsilon);
std::vector<Expected> softmax(const std::vector<float>& input, Shape shape);

}  // namespace kernels::reference
