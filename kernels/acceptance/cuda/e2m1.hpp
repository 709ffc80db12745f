// The instructions with which Blackwell converts to and from e2m1.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace kernels::acceptance {

struct E2m1RoundTrip {
  std::vector<std::uint8_t> codes;  // two in a byte, the first in the lower half
  std::vector<float> values;        // the codes, converted back
};

// Converts an even number of values on the current device. Returns nothing if the code that the device loaded
// was compiled without the instructions.
std::optional<E2m1RoundTrip> convert_e2m1_in_hardware(const std::vector<float>& values);

}  // namespace kernels::acceptance
