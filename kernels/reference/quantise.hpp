// Quantisation is specified exactly, as a few IEEE float operations and one rounding, so it is compared
// without a tolerance.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/shape.hpp"
#include "reference/expected.hpp"

namespace kernels::reference {

template <class Scale>
struct Quantised {
  std::vector<std::uint8_t> codes;
  std::vector<Scale> scales;
  std::vector<double> values;  // what the codes stand for, rows x columns
};

Quantised<float> quantise_fp8(const std::vector<float>& input, Shape shape);

float nvfp4_global_scale(const std::vector<float>& input);
Quantised<std::uint8_t> quantise_nvfp4(const std::vector<float>& input, Shape shape, float global_scale);

std::vector<Expected> matvec(const std::vector<double>& matrix, Shape shape,
                             const std::vector<float>& vector);

}  // namespace kernels::reference
