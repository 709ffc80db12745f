#include "tests/support/inputs.hpp"

#include <cmath>

#include "tests/support/harness.hpp"

namespace kernels::testing {

// This is a linear congruential generator. Only the upper 32 bits of its state are random enough to use.
std::size_t Random::below(std::size_t limit) {
  m_state = m_state * 6364136223846793005ULL + 1442695040888963407ULL;
  return ((m_state >> 32) * limit) >> 32;
}

std::vector<float> Random::floats(std::size_t count, float bound) {
  std::vector<float> values(count);
  for (float& value : values) {
    value = (static_cast<float>(below(1 << 24)) * 0x1p-23F - 1) * bound;
  }
  return values;
}

std::vector<float> Random::uneven_floats(std::size_t count) {
  std::vector<float> values = floats(count);
  float magnitude = 1;
  for (std::size_t i = 0; i < count; ++i) {
    if (i % 16 == 0) {
      magnitude = std::ldexp(1.0F, static_cast<int>(below(21)) - 10);
    }
    values[i] *= magnitude;
  }
  return values;
}

std::vector<float> Random::whole_floats(std::size_t count) {
  std::vector<float> values(count);
  for (float& value : values) {
    value = static_cast<float>(below(1 << 16)) - 0x1p15F;
  }
  return values;
}

std::vector<Shape> test_shapes() {
  const auto tall = test_size<Shape>({70001, 131}, {67, 131});
  const auto wide = test_size<Shape>({67, 151937}, {2, 8707});
  const auto aligned = test_size<Shape>({2048, 7168}, {8, 1024});
  return {{0, 0},   {0, 128}, {3, 0},   {1, 1}, {5, 3}, {3, 17}, {3, 127},
          {2, 128}, {3, 129}, {5, 514}, tall,   wide,   aligned};
}

}  // namespace kernels::testing
