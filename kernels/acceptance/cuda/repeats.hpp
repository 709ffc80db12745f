// Kernels for loops that time and verify every repeat without waiting for the host.
#pragma once

#include <cstdint>
#include <vector>

#include "ops/memory.hpp"
#include "runtime/buffer.hpp"
#include "runtime/stopwatch.hpp"

namespace kernels::acceptance {

// Keeps the current device's stream busy for roughly `time`. The host can queue work meanwhile, which then
// runs without gaps.
void delay_stream(Seconds time);

// Checks outputs that should consist of `period`, over and over. It belongs to the device that was current at
// construction.
class PeriodicCheck {
 public:
  explicit PeriodicCheck(const std::vector<std::uint64_t>& period);

  // Also sets every bit of `output`, so that the next repeat cannot pass without writing it. The output must
  // be whole words, and fewer than 2^32 of them.
  void enqueue(const DeviceMemory& output) const;
  // Waits, and returns the errors of all the checks so far.
  PatternErrors errors() const;

 private:
  Buffer<std::uint64_t> m_period;
  Buffer<PatternErrors> m_errors;
};

}  // namespace kernels::acceptance
