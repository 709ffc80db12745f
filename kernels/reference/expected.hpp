#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kernels::reference {

// The largest relative error of one correctly rounded float operation. Tolerances are multiples of it.
inline constexpr double k_rounding = 0x1p-24;

struct Expected {
  double value;
  double tolerance;
};

// Each function returns an empty string if the vectors match. Otherwise it says how many elements are wrong
// and describes the first of them. NaN matches nothing.
std::string mismatches(const std::vector<float>& actual, const std::vector<Expected>& expected);
std::string mismatches(const std::vector<float>& actual, const std::vector<float>& expected);
std::string mismatches(const std::vector<std::uint8_t>& actual, const std::vector<std::uint8_t>& expected);
std::string mismatches(const std::vector<std::uint64_t>& actual, const std::vector<std::uint64_t>& expected);

}  // namespace kernels::reference
