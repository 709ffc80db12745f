#include "tests/support/timing.hpp"

#include <stdexcept>
#include <vector>

#include "ops/memory.hpp"
#include "tests/support/harness.hpp"

namespace kernels::testing {

// The repeats of a round are queued together, so that the device does not wait for the host between them.
Timing time_and_verify(std::size_t output_bytes, const TimedWork& work, const Verify& verify) {
  constexpr std::size_t k_outputs_budget = std::size_t{4} << 30;
  const std::size_t per_round = test_size<std::size_t>(output_bytes * 16 <= k_outputs_budget ? 16 : 4, 2);
  const std::size_t rounds = test_size<std::size_t>(32 / per_round, 1);
  std::vector<DeviceMemory> outputs;
  outputs.reserve(per_round);
  while (outputs.size() < per_round) {
    outputs.emplace_back(output_bytes);
  }

  Timing timing{};
  std::size_t repeat = 0;
  const auto verify_and_reset = [&](const DeviceMemory& output) {
    if (const std::string fault = verify(output); !fault.empty()) {
      timing.faults += (repeat == 0 ? "warm-up" : "repeat " + std::to_string(repeat)) + ": " + fault + "\n";
    }
    ++repeat;
    output.fill(std::byte{0xFF});
  };
  work(outputs.front());
  verify_and_reset(outputs.front());
  for (std::size_t round = 0; round < rounds; ++round) {
    synchronize();
    const Stopwatch stopwatch;
    for (const DeviceMemory& output : outputs) {
      work(output);
    }
    synchronize();
    timing.mean += stopwatch.elapsed() / (rounds * per_round);
    for (const DeviceMemory& output : outputs) {
      verify_and_reset(output);
    }
  }
  return timing;
}

std::string differences(const DeviceMemory& actual, const DeviceMemory& expected) {
  if (actual.bytes() != expected.bytes() || actual.bytes() % sizeof(std::uint64_t) != 0) {
    throw std::invalid_argument("a comparison needs buffers of one size, in whole words");
  }
  const DeviceScope scope(actual.device());
  const std::size_t count = actual.bytes() / sizeof(std::uint64_t);
  return describe(compare_words(words_of(actual), words_of(expected), count), count);
}

}  // namespace kernels::testing
