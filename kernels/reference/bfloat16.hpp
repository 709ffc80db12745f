#pragma once

#include <bit>
#include <cstdint>

namespace kernels::reference {

// Rounds to nearest, with ties to even. `value` must be finite.
inline std::uint16_t to_bfloat16(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t kept = bits >> 16;
  const std::uint32_t dropped = bits & 0xFFFF;
  const bool rounds_up = dropped > 0x8000 || (dropped == 0x8000 && kept % 2 == 1);
  return static_cast<std::uint16_t>(kept + (rounds_up ? 1 : 0));
}

inline float from_bfloat16(std::uint16_t code) {
  return std::bit_cast<float>(std::uint32_t{code} << 16);
}

}  // namespace kernels::reference
