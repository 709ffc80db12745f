// Generates test data that is the same on every machine.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/shape.hpp"

namespace kernels::testing {

class Random {
 public:
  explicit Random(std::uint64_t seed) : m_state(seed) {}

  std::size_t below(std::size_t limit);
  // Uniform in [-bound, bound).
  std::vector<float> floats(std::size_t count, float bound = 1);
  // Imitates activations with outliers: every group of 16 values has its own magnitude, from 2^-10 to 2^10.
  std::vector<float> uneven_floats(std::size_t count);
  // Returns integers of at most 2^15 in magnitude. The sum of up to 512 of them is exact in any order.
  std::vector<float> whole_floats(std::size_t count);

 private:
  std::uint64_t m_state;
};

// Returns shapes that are empty, single, odd, unaligned, close to the block sizes, and large enough to need
// several iterations of a grid-stride loop.
std::vector<Shape> test_shapes();

}  // namespace kernels::testing
