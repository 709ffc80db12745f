#include "ops/memory.hpp"

#include <algorithm>
#include <functional>
#include <limits>

#include "runtime/buffer.hpp"
#include "runtime/stopwatch.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/harness.hpp"

namespace kernels::testing {
namespace {

using Words = Buffer<std::uint64_t>;

constexpr std::uint64_t k_address_step = 0x9E3779B97F4A7C15;
constexpr std::uint64_t k_alternate_bits = 0x5555555555555555;
constexpr Pattern k_address_pattern{1, k_address_step};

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
  const DeviceInfo device = describe_current_device();
  // If the GPU shares the host's memory, as on a GB10, allocating nearly all of it would leave too little for
  // the system.
  const std::size_t bytes = device.shares_host_memory ? device.free_bytes / 4 : device.free_bytes / 10 * 9;
  for (const std::size_t count : {std::size_t{0}, std::size_t{1}, (bytes / sizeof(std::uint64_t)) | 1}) {
    const Words words(count);
    for (const Pattern pattern : {Pattern{0, 0}, Pattern{k_alternate_bits, 0}, k_address_pattern}) {
      for (const Pattern written : {pattern, Pattern{~pattern.base, pattern.step}}) {
        write_pattern(words.data(), count, written);
        check_contents(words, written);
      }
    }
  }
}

// Returns the speed in GB/s of `copy`, which moves `bytes` bytes and queues its work on the current device.
double measure_speed(std::size_t bytes, const std::function<void()>& copy) {
  const int repeats = test_size(20, 1);
  copy();
  synchronize();
  const Stopwatch stopwatch;
  for (int i = 0; i < repeats; ++i) {
    copy();
  }
  synchronize();
  return static_cast<double>(bytes) * repeats / stopwatch.elapsed().count() / 1e9;
}

// Copies `count` words between every ordered pair of devices, checks them, and returns the slowest pair's
// speed.
double copy_between_all_pairs(int devices, std::size_t count) {
  double slowest = std::numeric_limits<double>::infinity();
  for (int from = 0; from < devices; ++from) {
    select_device(from);
    const Pattern pattern{static_cast<std::uint64_t>(from), k_address_step};
    const Words source(count);
    write_pattern(source.data(), count, pattern);
    synchronize();
    for (int offset = 1; offset < devices; ++offset) {
      const int to = (from + offset) % devices;
      select_device(from);
      enable_peer_access(to);
      select_device(to);
      const bool direct = enable_peer_access(from);
      INFO("device " << from << " to " << to << (direct ? ", direct" : ", through the host"));
      const Words target(count);
      slowest = std::min(slowest, measure_speed(source.memory().bytes(),
                                                [&] { target.memory().copy_from(source.memory()); }));
      check_contents(target, pattern);
    }
  }
  return slowest;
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
  const std::size_t read_and_written = 2 * source.memory().bytes();

  const Words target(count);
  const double kernel =
      measure_speed(read_and_written, [&] { copy_words(source.data(), count, target.data()); });
  check_contents(target, k_address_pattern);

  target.memory().fill(std::byte{0});
  const double device_copy =
      measure_speed(read_and_written, [&] { target.memory().copy_from(source.memory()); });
  check_contents(target, k_address_pattern);

  report_speed("memory.kernel_copy", kernel, "GB/s");
  report_speed("memory.device_copy", device_copy, "GB/s");
}

TEST_CASE("peer_copies", "[multi_gpu]") {
  const int devices = require_several_gpus();
  for (const std::size_t count :
       {std::size_t{0}, std::size_t{1}, test_size<std::size_t>((1 << 20) + 1, 515)}) {
    copy_between_all_pairs(devices, count);
  }
}

TEST_CASE("peer_copy_bandwidth", "[multi_gpu]") {
  const int devices = require_several_gpus();
  report_speed("peer_copy.slowest_pair", copy_between_all_pairs(devices, test_size(1 << 25, 256)), "GB/s");
}

}  // namespace kernels::testing
