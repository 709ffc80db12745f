#include "reference/rowwise.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

namespace kernels::reference {
namespace {

// Roundings on the way of one term into a row's sum: 3 in its quad, one per further 512 columns in its
// thread, 5 across the warp and 3 across the block. No term is negative, so they bound the sum's relative
// error.
double roundings_in_sum(Shape shape) {
  return static_cast<double>(shape.blocks_per_row(512) + 11);
}

}  // namespace

// The mean and epsilon add 2 roundings, the root halves the total, and root, reciprocal and products add 4.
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

// Rounding x - peak costs |x - peak| roundings after exp, which averages at most ln(columns) in the sum.
// CUDA's expf is good to 2 ulp, or 4 roundings, above and below the line; reciprocal and product add 2.
// Results under FLT_MIN lose relative precision.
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
