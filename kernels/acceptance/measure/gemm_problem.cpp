#include "acceptance/measure/gemm_problem.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <numeric>

#include "reference/bfloat16.hpp"
#include "reference/number_format.hpp"
#include "tests/support/inputs.hpp"

namespace kernels::acceptance {
namespace {

using reference::NumberFormat;
using testing::Random;

constexpr std::size_t k_block_elements = 16;
constexpr std::size_t k_tile_vectors = 128;
constexpr std::size_t k_tile_blocks = 4;

// With k = 8192, the sums of such integers have a standard deviation of 490,000 in BF16, and a float is exact
// up to 2^24. In FP8 it is 1,270, and the narrowest accumulators, those of Ada and Hopper, are exact up to
// 2^14.
constexpr int k_largest_bf16 = 127;
constexpr int k_largest_fp8 = 6;
constexpr float k_fp8_scale = 0.5F;
// NVFP4 uses every code. With these scales a sum is a multiple of 2^-6, with a standard deviation of 1,300.
constexpr std::array k_block_scales{0.5, 0.75, 1.0, 1.5, 2.0};

// One of the distinct vectors of an operand.
struct Vector {
  std::vector<double> values;
  std::vector<std::uint8_t> codes;
  std::vector<std::uint8_t> block_scales;
};

double random_integer(Random& random, int largest) {
  return static_cast<double>(random.below(2 * largest + 1)) - largest;
}

void append_nvfp4_block(Vector& vector, Random& random) {
  const double scale = k_block_scales[random.below(k_block_scales.size())];
  vector.block_scales.push_back(NumberFormat::e4m3().nearest(scale));
  for (std::size_t i = 0; i < k_block_elements / 2; ++i) {
    const std::uint8_t pair = vector.codes.emplace_back(random.below(256));
    vector.values.push_back(scale * NumberFormat::e2m1().value(pair & 0xF));
    vector.values.push_back(scale * NumberFormat::e2m1().value(pair >> 4));
  }
}

Vector random_vector(GemmFormat format, std::size_t length, Random& random) {
  Vector vector;
  while (vector.values.size() < length) {
    if (format == GemmFormat::Bf16) {
      const double value = vector.values.emplace_back(random_integer(random, k_largest_bf16));
      const std::uint16_t code = reference::to_bfloat16(static_cast<float>(value));
      vector.codes.push_back(code & 0xFF);
      vector.codes.push_back(code >> 8);
    } else if (format == GemmFormat::Fp8) {
      const double value = random_integer(random, k_largest_fp8);
      vector.values.push_back(value * k_fp8_scale);
      vector.codes.push_back(NumberFormat::e4m3().nearest(value));
    } else {
      append_nvfp4_block(vector, random);
    }
  }
  return vector;
}

std::vector<Vector> random_vectors(GemmFormat format, std::size_t count, std::size_t length, Random& random) {
  std::vector<Vector> vectors(count);
  for (Vector& vector : vectors) {
    vector = random_vector(format, length, random);
  }
  return vectors;
}

GemmOperand repeat_vectors(GemmFormat format, const std::vector<Vector>& distinct, std::size_t count) {
  GemmOperand operand;
  const std::size_t blocks = distinct.front().block_scales.size();
  // The last tile is stored whole, and padded with zeros.
  operand.scales.resize((count + k_tile_vectors - 1) / k_tile_vectors * k_tile_vectors * blocks);
  operand.codes.reserve(count * distinct.front().codes.size());
  for (std::size_t index = 0; index < count; ++index) {
    const Vector& vector = distinct[index % distinct.size()];
    operand.codes.insert(operand.codes.end(), vector.codes.begin(), vector.codes.end());
    for (std::size_t block = 0; block < blocks; ++block) {
      operand.scales[tiled_scale_offset(index, block, blocks)] = vector.block_scales[block];
    }
  }
  if (format == GemmFormat::Fp8) {
    const auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(float)>>(k_fp8_scale);
    operand.scales.assign(bytes.begin(), bytes.end());
  }
  return operand;
}

std::vector<std::uint64_t> multiply(const std::vector<Vector>& a, const std::vector<Vector>& b,
                                    std::size_t rows) {
  std::vector<std::uint16_t> result;
  for (const Vector& column : b) {
    for (std::size_t row = 0; row < rows; ++row) {
      if (row < a.size()) {
        const std::vector<double>& values = a[row].values;
        const double sum = std::inner_product(values.begin(), values.end(), column.values.begin(), 0.0);
        result.push_back(reference::to_bfloat16(static_cast<float>(sum)));
      } else {
        result.push_back(result[result.size() - a.size()]);
      }
    }
  }
  std::vector<std::uint64_t> words(result.size() / 4);
  std::memcpy(words.data(), result.data(), words.size() * sizeof(std::uint64_t));
  return words;
}

}  // namespace

std::size_t tiled_scale_offset(std::size_t vector, std::size_t block, std::size_t blocks_per_vector) {
  const std::size_t tile =
      vector / k_tile_vectors * (blocks_per_vector / k_tile_blocks) + block / k_tile_blocks;
  const std::size_t in_tile = vector % k_tile_vectors;
  return tile * k_tile_vectors * k_tile_blocks + in_tile % 32 * 16 + in_tile / 32 * 4 + block % k_tile_blocks;
}

GemmProblem make_gemm_problem(GemmFormat format, const GemmShape& shape) {
  Random random(shape.k);
  const std::vector<Vector> a = random_vectors(format, shape.a_period, shape.k, random);
  const std::vector<Vector> b = random_vectors(format, shape.b_period, shape.k, random);
  return {format, shape, repeat_vectors(format, a, shape.m), repeat_vectors(format, b, shape.n),
          multiply(a, b, shape.m)};
}

}  // namespace kernels::acceptance
