#include "reference/rowwise.hpp"

#include <cmath>

#include "ops/rmsnorm.hpp"
#include "ops/softmax.hpp"
#include "runtime/buffer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"

namespace kernels::testing {
namespace {

void check_rmsnorm(const std::vector<float>& input, Shape shape) {
  CAPTURE(shape.rows, shape.columns);
  constexpr float k_epsilon = 1e-6F;
  const std::vector<float> weight = Random(2).floats(shape.columns, 2);
  const Buffer<float> output(shape.size());
  rmsnorm(Buffer(input).data(), Buffer(weight).data(), shape, k_epsilon, output.data());
  CHECK_MATCHES(output.download(), reference::rmsnorm(input, weight, shape, k_epsilon));
}

void check_softmax(const std::vector<float>& input, Shape shape) {
  CAPTURE(shape.rows, shape.columns);
  const Buffer<float> output(shape.size());
  softmax(Buffer(input).data(), shape, output.data());
  CHECK_MATCHES(output.download(), reference::softmax(input, shape));
}

}  // namespace

TEST_CASE("rmsnorm", "[gpu]") {
  require_gpu();
  for (const Shape shape : test_shapes()) {
    check_rmsnorm(Random(1).uneven_floats(shape.size()), shape);
  }
}

TEST_CASE("rmsnorm_of_rows_that_epsilon_dominates", "[gpu]") {
  require_gpu();
  const Shape shape{3, 77};
  check_rmsnorm(std::vector<float>(shape.size(), 0), shape);
  check_rmsnorm(Random(1).floats(shape.size(), 1e-4F), shape);
}

TEST_CASE("softmax", "[gpu]") {
  require_gpu();
  for (const Shape shape : test_shapes()) {
    check_softmax(Random(1).floats(shape.size(), 12), shape);
  }
}

TEST_CASE("softmax_of_masked_and_huge_logits", "[gpu]") {
  require_gpu();
  const Shape shape{6, 601};
  std::vector<float> logits = Random(1).floats(shape.size(), 4);
  for (std::size_t row = 0; row < shape.rows; ++row) {
    // The first row is fully masked, and the last row is not masked at all. The exponential of either offset
    // is outside the range of a float.
    const std::size_t visible = row * shape.columns / (shape.rows - 1);
    const float offset = row % 2 == 0 ? 1e4F : -1e4F;
    for (std::size_t column = 0; column < shape.columns; ++column) {
      float& logit = logits[row * shape.columns + column];
      logit = column < visible ? logit + offset : -INFINITY;
    }
  }
  check_softmax(logits, shape);
}

}  // namespace kernels::testing
