#include "reference/number_format.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace kernels::reference {
namespace {

// e4m3 has eight subnormal values, then eight values for each power of two from 2^-6 upwards. The last code
// is NaN.
std::vector<double> e4m3_magnitudes() {
  std::vector<double> magnitudes{0};
  double step = 0x1p-9;
  for (int code = 1; code < 127; ++code) {
    magnitudes.push_back(magnitudes.back() + step);
    if (code >= 16 && code % 8 == 0) {
      step *= 2;
    }
  }
  return magnitudes;
}

}  // namespace

NumberFormat::NumberFormat(std::vector<double> magnitudes, std::uint8_t sign_bit)
    : m_magnitudes(std::move(magnitudes)), m_sign_bit(sign_bit) {}

const NumberFormat& NumberFormat::e4m3() {
  static const NumberFormat format(e4m3_magnitudes(), 0x80);
  return format;
}

const NumberFormat& NumberFormat::e2m1() {
  static const NumberFormat format({0, 0.5, 1, 1.5, 2, 3, 4, 6}, 0x8);
  return format;
}

std::uint8_t NumberFormat::nearest(double value) const {
  const double magnitude = std::min(std::abs(value), largest());
  auto code = std::lower_bound(m_magnitudes.begin(), m_magnitudes.end(), magnitude) - m_magnitudes.begin();
  if (code > 0) {
    const double midpoint = (m_magnitudes[code - 1] + m_magnitudes[code]) / 2;
    if (magnitude < midpoint || (magnitude == midpoint && code % 2 == 1)) {
      --code;
    }
  }
  return code + (std::signbit(value) ? m_sign_bit : 0);
}

double NumberFormat::value(std::uint8_t code) const {
  const std::size_t index = code % m_sign_bit;
  const double magnitude = index < m_magnitudes.size() ? m_magnitudes[index] : NAN;
  return code >= m_sign_bit ? -magnitude : magnitude;
}

std::vector<float> NumberFormat::boundary_values() const {
  std::vector<float> values;
  for (std::size_t code = 1; code < m_magnitudes.size(); ++code) {
    const double below = m_magnitudes[code - 1];
    for (const double point : {below, (below + m_magnitudes[code]) / 2}) {
      const auto exact = static_cast<float>(point);
      for (const float near : {std::nextafter(exact, 0.0F), exact, std::nextafter(exact, INFINITY)}) {
        values.insert(values.end(), {near, -near});
      }
    }
  }
  return values;
}

}  // namespace kernels::reference
