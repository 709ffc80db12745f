// The size and the patterns of a memory test.
#pragma once

#include <array>
#include <cstddef>

#include "ops/memory.hpp"

namespace kernels::testing {

inline constexpr std::uint64_t k_address_step = 0x9E3779B97F4A7C15;
inline constexpr std::uint64_t k_alternate_bits = 0x5555555555555555;
inline constexpr Pattern k_address_pattern{1, k_address_step};

// Zeros, alternate bits and a value for each address, each followed by its complement.
inline constexpr std::array<Pattern, 6> k_memory_patterns{{{0, 0},
                                                           {~0ULL, 0},
                                                           {k_alternate_bits, 0},
                                                           {~k_alternate_bits, 0},
                                                           k_address_pattern,
                                                           {~k_address_pattern.base, k_address_step}}};

// Returns how much of the current device's memory a pattern test should cover, and prints its share of the
// whole. Throws std::runtime_error if that is below PROCTOR_MEMORY_MIN_PERCENT, which is 50 by default.
std::size_t bytes_to_test();

}  // namespace kernels::testing
