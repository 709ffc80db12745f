#pragma once

#include <cstdint>
#include <vector>

namespace kernels::reference {

// A small floating-point format, represented as the sorted list of its values. It rounds by searching that
// list, so it is independent of the kernels, which manipulate bits.
class NumberFormat {
 public:
  static const NumberFormat& e4m3();
  static const NumberFormat& e2m1();

  // Ties go to the even code; values beyond the range saturate.
  std::uint8_t nearest(double value) const;
  double value(std::uint8_t code) const;
  double largest() const { return m_magnitudes.back(); }
  // Returns the inputs at which rounding is most likely to be wrong: every value and every midpoint, each
  // with its neighbouring floats, in both signs.
  std::vector<float> boundary_values() const;

 private:
  NumberFormat(std::vector<double> magnitudes, std::uint8_t sign_bit);

  std::vector<double> m_magnitudes;  // indexed by code
  std::uint8_t m_sign_bit;
};

}  // namespace kernels::reference
