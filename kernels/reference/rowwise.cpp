#include "reference/rowwise.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

namespace kernels::reference {
namespace {

// Returns how often one term of a row's sum is rounded: 3 times in its four-element dot product, once for
// each further 512 columns in its thread, 5 times in the warp reduction and 3 times in the block reduction.
// No term is negative, so this count bounds the sum's relative error.
double roundings_in_sum(Shape shape) {
  return static_cast<double>(shape.blocks_per_row(512) + 11);
}

}  // namespace

// Taking the mean and adding epsilon add 2 roundings. The square root halves the relative error so far. The
// root itself, the reciprocal and the two products add 4 roundings.
std::vector<Expected> rmsnorm(const std::vector<float>& input, const std::vector<float>& weight, Shape shape,
                              float epsilon) {
  const double relative = ((roundings_in_sum(shape) + 2) / 2 + 4) * k_rounding;
  std::vector<Expected> output;
  for (std::size_t start = 0; start < input.size(); start += shape.columns) {
    const std::span row(&input[start], shape.columns);
    double squares = 0;
    for (const double value : row) {
      squares += value * value;
    }
    const double root = std::sqrt(squares / static_cast<double>(row.size()) + epsilon);
    for (std::size_t column = 0; column < row.size(); ++column) {
      const double value = row[column] / root * weight[column];
      output.push_back({value, relative * std::abs(value)});
    }
  }
  return output;
}

// The rounding of x - peak grows to |x - peak| roundings after exp. In the sum, that averages at most
// ln(columns). CUDA's expf is accurate to 2 ulp, or 4 roundings, in both the numerator and the denominator.
// The reciprocal and the product add 2. Results below FLT_MIN lose relative precision.
std::vector<Expected> softmax(const std::vector<float>& input, Shape shape) {
  const double shared_roundings = roundings_in_sum(shape) + std::log(shape.columns) + 10;
  std::vector<Expected> output;
  for (std::size_t start = 0; start < input.size(); start += shape.columns) {
    const std::span row(&input[start], shape.columns);
    const double peak = *std::max_element(row.begin(), row.end());
    double total = 0;
    for (const double logit : row) {
      total += std::exp(logit - peak);
    }
    for (const double logit : row) {
      if (std::isinf(logit)) {
        output.push_back({0, 0});
      } else {
        const double value = std::exp(logit - peak) / total;
        output.push_back({value, (peak - logit + shared_roundings) * k_rounding * value + FLT_MIN});
      }
    }
  }
  return output;
}

}  // namespace kernels::reference
