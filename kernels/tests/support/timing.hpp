// Timed loops in which every repeat writes an output of its own, so that a fault in any of them is seen.
#pragma once

#include <functional>
#include <string>

#include "runtime/buffer.hpp"
#include "runtime/stopwatch.hpp"

namespace kernels::testing {

struct Timing {
  Seconds mean;
  std::string faults;  // one line for each repeat with a wrong output

  double gigabytes_per_second(std::size_t bytes) const {
    return static_cast<double>(bytes) / mean.count() / 1e9;
  }
};

// Queues one repeat on the current device.
using TimedWork = std::function<void(const DeviceMemory& output)>;
// Returns what is wrong with an output, or an empty string.
using Verify = std::function<std::string(const DeviceMemory& output)>;

// Times `work` on the current device, after a warm-up. Each repeat's output starts with all bits set, and is
// verified outside the measured time.
Timing time_and_verify(std::size_t output_bytes, const TimedWork& work, const Verify& verify);

// Compares two buffers of one size, a multiple of 8 bytes, on the device that holds both. Returns an empty
// string if they are equal.
std::string differences(const DeviceMemory& actual, const DeviceMemory& expected);

}  // namespace kernels::testing
