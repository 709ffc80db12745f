#include "reference/quantise.hpp"

#include <cfloat>

#include "ops/fp8.hpp"
#include "ops/nvfp4.hpp"
#include "reference/number_format.hpp"
#include "runtime/buffer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/inputs.hpp"

namespace kernels::testing {
namespace {

using reference::NumberFormat;

// Fp8Case and Nvfp4Case have the same interface. Each holds an input quantised on the device and the
// reference's result for it.
struct Fp8Case {
  Shape shape;
  reference::Quantised<float> expected;
  Buffer<std::uint8_t> codes{expected.codes.size()};
  Buffer<float> scales{expected.scales.size()};

  Fp8Case(const std::vector<float>& input, Shape input_shape)
      : shape(input_shape), expected(reference::quantise_fp8(input, shape)) {
    quantise_fp8(Buffer(input).data(), matrix());
  }
  Fp8Matrix matrix() const { return {shape, codes.data(), scales.data()}; }
  void multiply(const float* vector, float* output) const { matvec_fp8(matrix(), vector, output); }
};

struct Nvfp4Case {
  Shape shape;
  float global_scale;
  reference::Quantised<std::uint8_t> expected;
  Buffer<std::uint8_t> codes{expected.codes.size()};
  Buffer<std::uint8_t> scales{expected.scales.size()};

  Nvfp4Case(const std::vector<float>& input, Shape input_shape, float scale)
      : shape(input_shape), global_scale(scale), expected(reference::quantise_nvfp4(input, shape, scale)) {
    quantise_nvfp4(Buffer(input).data(), matrix());
  }
  Nvfp4Case(const std::vector<float>& input, Shape input_shape)
      : Nvfp4Case(input, input_shape, reference::nvfp4_global_scale(input)) {}
  Nvfp4Matrix matrix() const { return {shape, global_scale, codes.data(), scales.data()}; }
  void multiply(const float* vector, float* output) const { matvec_nvfp4(matrix(), vector, output); }
};

template <class Case>
void check_quantised(const Case& quantised) {
  CHECK_MATCHES(quantised.scales.download(), quantised.expected.scales);
  CHECK_MATCHES(quantised.codes.download(), quantised.expected.codes);
}

template <class Case>
std::string matvec_mismatches(const Case& quantised) {
  const std::vector<float> vector = Random(2).floats(quantised.shape.columns);
  const Buffer<float> output(quantised.shape.rows);
  quantised.multiply(Buffer(vector).data(), output.data());
  return reference::mismatches(output.download(),
                               reference::matvec(quantised.expected.values, quantised.shape, vector));
}

template <class Case>
void check_quantisation_of_all_shapes() {
  for (const Shape shape : test_shapes()) {
    CAPTURE(shape.rows, shape.columns);
    check_quantised(Case(Random(1).uneven_floats(shape.size()), shape));
  }
}

template <class Case>
void check_matvec_of_all_shapes() {
  for (const Shape shape : test_shapes()) {
    CAPTURE(shape.rows, shape.columns);
    CHECK_NO_FAULTS(matvec_mismatches(Case(Random(1).uneven_floats(shape.size()), shape)));
  }
}

// Returns rows of two elements. The first is the format's largest value, which makes the scale 1, so the
// second is rounded unscaled.
std::vector<float> boundary_rows(const NumberFormat& format) {
  std::vector<float> rows;
  for (const float value : format.boundary_values()) {
    rows.insert(rows.end(), {static_cast<float>(format.largest()), value});
  }
  return rows;
}

}  // namespace

TEST_CASE("fp8_block_quantisation", "[gpu]") {
  require_gpu_for_e4m3();
  check_quantisation_of_all_shapes<Fp8Case>();
}

TEST_CASE("fp8_rounding_ties_and_extremes", "[gpu]") {
  require_gpu_for_e4m3();
  const std::vector<float> rows = boundary_rows(NumberFormat::e4m3());
  const Fp8Case boundaries(rows, {rows.size() / 2, 2});
  check_quantised(boundaries);
  CHECK_NO_FAULTS(matvec_mismatches(boundaries));
  check_quantised(Fp8Case({0, -0.0F, FLT_TRUE_MIN, -FLT_MIN, FLT_MAX, -FLT_MAX, FLT_MAX, 1}, {4, 2}));

  // These codes follow from the format's definition: 1.0625 and 1.1875 are ties, and 2^-9 is the smallest
  // subnormal.
  const Fp8Case known({448, -1, 1.0625F, 1.1875F, 0x1p-9F, 0x1p-10F}, {1, 6});
  CHECK(known.codes.download() == std::vector<std::uint8_t>{0x7E, 0xB8, 0x38, 0x3A, 0x01, 0x00});
}

TEST_CASE("fp8_matvec", "[gpu]") {
  require_gpu_for_e4m3();
  check_matvec_of_all_shapes<Fp8Case>();
}

TEST_CASE("fp8_planted_wrong_scale_is_caught", "[gpu]") {
  require_gpu_for_e4m3();
  const Shape shape{4, 3 * k_fp8_block};
  const Fp8Case quantised(Random(3).floats(shape.size()), shape);
  CHECK_NO_FAULTS(matvec_mismatches(quantised));

  const std::size_t block_of_row_2 = 7;
  const float wrong = quantised.expected.scales[block_of_row_2] * 1.01F;
  quantised.scales.memory().write(block_of_row_2 * sizeof wrong, &wrong, sizeof wrong);
  CHECK_THAT(matvec_mismatches(quantised), Catch::Matchers::StartsWith("1 of 4 wrong; element 2 is"));
}

TEST_CASE("nvfp4_block_quantisation", "[gpu]") {
  require_gpu_for_e4m3();
  check_quantisation_of_all_shapes<Nvfp4Case>();
}

TEST_CASE("nvfp4_rounding_ties_and_extremes", "[gpu]") {
  require_gpu_for_e4m3();
  const std::vector<float> rows = boundary_rows(NumberFormat::e2m1());
  check_quantised(Nvfp4Case(rows, {rows.size() / 2, 2}, 1));
  // The three blocks are all zeros, have a scale that rounds to zero, and have a scale that saturates.
  check_quantised(Nvfp4Case({0, -0.0F, 1e-4F, -1e-5F, FLT_MAX, -5000}, {3, 2}, 1));

  // With a scale of 2 these are 6, -0.5 and the ties 2.5 and 3.5.
  const Nvfp4Case known({12, -1, 5, 7}, {1, 4}, 1);
  CHECK(known.scales.download() == std::vector<std::uint8_t>{0x40});
  CHECK(known.codes.download() == std::vector<std::uint8_t>{0x97, 0x64, 0, 0, 0, 0, 0, 0});
}

TEST_CASE("nvfp4_matvec", "[gpu]") {
  require_gpu_for_e4m3();
  check_matvec_of_all_shapes<Nvfp4Case>();
}

TEST_CASE("nvfp4_planted_wrong_scale_is_caught", "[gpu]") {
  require_gpu_for_e4m3();
  const Shape shape{4, 5 * k_nvfp4_block};
  const Nvfp4Case quantised(Random(3).floats(shape.size()), shape);
  CHECK_NO_FAULTS(matvec_mismatches(quantised));

  const std::size_t block_of_row_1 = 6;
  const std::uint8_t one_step_low = quantised.expected.scales[block_of_row_1] - 1;
  quantised.scales.memory().write(block_of_row_1, &one_step_low, 1);
  CHECK_THAT(matvec_mismatches(quantised), Catch::Matchers::StartsWith("1 of 4 wrong; element 1 is"));
}

}  // namespace kernels::testing
