#include "reference/quantise.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <span>

#include "reference/number_format.hpp"

namespace kernels::reference {
namespace {

float peak_of(std::span<const float> values) {
  float peak = 0;
  for (const float value : values) {
    peak = std::max(peak, std::abs(value));
  }
  return peak;
}

std::vector<std::span<const float>> blocks_of(const std::vector<float>& input, Shape shape,
                                              std::size_t width) {
  std::vector<std::span<const float>> blocks;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    for (std::size_t column = 0; column < shape.columns; column += width) {
      blocks.emplace_back(&input[row * shape.columns + column], std::min(width, shape.columns - column));
    }
  }
  return blocks;
}

}  // namespace

Quantised<float> quantise_fp8(const std::vector<float>& input, Shape shape) {
  const NumberFormat& e4m3 = NumberFormat::e4m3();
  Quantised<float> result;
  for (const auto block : blocks_of(input, shape, 128)) {
    const float scale = std::max(peak_of(block) / 448, FLT_MIN);
    result.scales.push_back(scale);
    for (const float value : block) {
      result.codes.push_back(e4m3.nearest(value / scale));
      result.values.push_back(e4m3.value(result.codes.back()) * scale);
    }
  }
  return result;
}

float nvfp4_global_scale(const std::vector<float>& input) {
  return std::max(peak_of(input) / (6 * 448), FLT_MIN);
}

Quantised<std::uint8_t> quantise_nvfp4(const std::vector<float>& input, Shape shape, float global_scale) {
  const NumberFormat& e4m3 = NumberFormat::e4m3();
  const NumberFormat& e2m1 = NumberFormat::e2m1();
  Quantised<std::uint8_t> result;
  for (const auto block : blocks_of(input, shape, 16)) {
    result.scales.push_back(e4m3.nearest(peak_of(block) / (6 * global_scale)));
    const double scale = e4m3.value(result.scales.back()) * global_scale;
    const auto divisor = static_cast<float>(scale);
    const std::size_t first_byte = result.codes.size();
    result.codes.resize(first_byte + 8);
    for (std::size_t i = 0; i < block.size(); ++i) {
      const std::uint8_t code = divisor == 0 ? 0 : e2m1.nearest(block[i] / divisor);
      result.codes[first_byte + i / 2] += i % 2 == 0 ? code : code * 16;
      result.values.push_back(e2m1.value(code) * scale);
    }
  }
  return result;
}

// A term is rounded 3 times in its four-element dot product, at most 2 times for the scales, once for each
// further 128 columns in its lane, and 5 times in the warp reduction. Each rounding adds an error of at most
// k_rounding times the sum of magnitudes.
std::vector<Expected> matvec(const std::vector<double>& matrix, Shape shape,
                             const std::vector<float>& vector) {
  const auto roundings = static_cast<double>(shape.blocks_per_row(128) + 10);
  std::vector<Expected> output;
  for (std::size_t row = 0; row < shape.rows; ++row) {
    double sum = 0;
    double magnitude = 0;
    for (std::size_t column = 0; column < shape.columns; ++column) {
      const double term = matrix[row * shape.columns + column] * vector[column];
      sum += term;
      magnitude += std::abs(term);
    }
    output.push_back({sum, roundings * k_rounding * magnitude});
  }
  return output;
}

}  // namespace kernels::reference
