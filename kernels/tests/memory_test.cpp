#include "ops/memory.hpp"

#include <algorithm>

#include "runtime/buffer.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/memory_share.hpp"
#include "tests/support/timing.hpp"

namespace kernels::testing {
namespace {

using Words = Buffer<std::uint64_t>;

// The device checks every word. The host also recomputes the words at both ends, in case the kernels that
// write and check have the same bug.
void check_contents(const Words& words, Pattern pattern) {
  const DeviceScope scope(words.memory().device());
  const PatternErrors errors = check_pattern(words.data(), words.size(), pattern);
  INFO("pattern " << std::hex << pattern.base << " step " << pattern.step << std::dec << " over "
                  << words.size() << " words; first wrong word " << errors.first_word);
  CHECK(errors.wrong_words == 0);

  const std::size_t window = std::min<std::size_t>(words.size(), 4096);
  for (const std::size_t first : {std::size_t{0}, words.size() - window}) {
    std::vector<std::uint64_t> expected;
    for (std::uint64_t stride = first * pattern.step; expected.size() < window; stride += pattern.step) {
      expected.push_back(stride ^ pattern.base);
    }
    CHECK_MATCHES(words.download(first, window), expected);
  }
}

void check_patterns_in_free_memory() {
  const std::size_t bytes = bytes_to_test();
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, (bytes / sizeof(std::uint64_t)) | 1}) {
    const Words words(count);
    for (const Pattern pattern : k_memory_patterns) {
      write_pattern(words.data(), count, pattern);
      check_contents(words, pattern);
    }
  }
}

// Returns the speed in GB/s of `copy`, which leaves `count` words of `pattern` on the current device.
double measure_copy(std::size_t count, Pattern pattern, const TimedWork& copy) {
  const std::size_t bytes = count * sizeof(std::uint64_t);
  const Timing timing = time_and_verify(bytes, copy, [&](const DeviceMemory& target) {
    return describe(check_pattern(words_of(target), count, pattern), count);
  });
  CHECK_NO_FAULTS(timing.faults);
  return timing.gigabytes_per_second(bytes);
}

}  // namespace

TEST_CASE("memory_patterns", "[gpu]") {
  require_gpu();
  check_patterns_in_free_memory();
}

TEST_CASE("memory_patterns_on_every_gpu", "[multi_gpu]") {
  const int devices = require_several_gpus();
  for (int device = 0; device < devices; ++device) {
    CAPTURE(device);
    select_device(device);
    check_patterns_in_free_memory();
  }
}

TEST_CASE("memory_planted_bit_flips_are_caught", "[gpu]") {
  require_gpu();
  const Words words(20001);
  write_pattern(words.data(), words.size(), k_address_pattern);
  unsigned long long planted = 0;
  for (const std::size_t index : {20000, 12345, 2}) {
    const std::uint64_t flipped = words.download(index, 1).front() ^ (1ULL << index % 64);
    words.memory().write(index * sizeof flipped, &flipped, sizeof flipped);
    ++planted;
    const PatternErrors errors = check_pattern(words.data(), words.size(), k_address_pattern);
    CHECK(errors.wrong_words == planted);
    CHECK(errors.first_word == index);
  }
}

TEST_CASE("memory_bandwidth", "[gpu]") {
  require_gpu();
  const auto count = test_size<std::size_t>(1 << 27, 10001);  // 1 GiB, far beyond any L2 cache
  const Words source(count);
  write_pattern(source.data(), count, k_address_pattern);
  check_contents(source, k_address_pattern);
  const double kernel = measure_copy(count, k_address_pattern, [&](const DeviceMemory& target) {
    copy_words(source.data(), count, words_of(target));
  });
  const double device_copy = measure_copy(
      count, k_address_pattern, [&](const DeviceMemory& target) { target.copy_from(source.memory()); });
  // Every byte is both read and written.
  report_speed("memory.kernel_copy", 2 * kernel, "GB/s");
  report_speed("memory.device_copy", 2 * device_copy, "GB/s");
}

}  // namespace kernels::testing
