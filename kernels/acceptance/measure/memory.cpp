#include "acceptance/measure/memory.hpp"

#include <algorithm>
#include <functional>
#include <sstream>
#include <utility>

#include "acceptance/cuda/repeats.hpp"
#include "acceptance/cuda/transfers.hpp"
#include "acceptance/measure/survey.hpp"
#include "acceptance/unavailable.hpp"
#include "tests/support/harness.hpp"
#include "tests/support/memory_share.hpp"

namespace kernels::acceptance {
namespace {

using testing::k_address_pattern;
using testing::test_size;
using Words = Buffer<std::uint64_t>;

// Returns what is wrong with the target, and clears it, so that the next repeat cannot pass without writing
// it.
using Verify = std::function<std::string()>;

// Times `copy` on the current device, and records the median speed of its repeats.
void measure(Speed speed, std::size_t bytes, const std::function<void()>& copy, const Verify& verify,
             Speeds& speeds, Faults& faults) {
  constexpr Seconds k_time_to_queue{1e-3};
  const int repeats = test_size(7, 1);
  const DeviceTimer timer;
  std::vector<Seconds> times;
  bool was_wrong = false;
  for (int repeat = 0; repeat <= repeats; ++repeat) {
    delay_stream(k_time_to_queue);
    timer.start();
    copy();
    timer.stop();
    times.push_back(timer.elapsed());
    if (const std::string wrong = verify(); !wrong.empty() && !std::exchange(was_wrong, true)) {
      faults.push_back(std::string(names_of(speed).description) + " is wrong in repeat " +
                       std::to_string(repeat + 1) + ": " + wrong);
    }
  }
  std::sort(times.begin() + 1, times.end());  // the first is the warm-up
  speeds[speed] = algorithm_bandwidth(bytes, times[1 + repeats / 2]);
}

Verify verify_on_device(const Words& target, Pattern pattern) {
  return [&target, pattern] {
    const DeviceScope scope(target.memory().device());
    const PatternErrors errors = check_pattern(target.data(), target.size(), pattern);
    target.memory().fill(std::byte{0xFF});
    synchronize();  // the next copy may be queued on another device
    return describe(errors, target.size());
  };
}

std::uint64_t address_word(std::size_t index) {
  return k_address_pattern.base ^ (index * k_address_pattern.step);
}

std::string verify_on_host(std::span<std::uint64_t> words) {
  PatternErrors errors{0, 0};
  for (std::size_t index = 0; index < words.size(); ++index) {
    if (std::exchange(words[index], 0) != address_word(index) && errors.wrong_words++ == 0) {
      errors.first_word = index;
    }
  }
  return describe(errors, words.size());
}

// Memory that other processes hold is no fault of the GPU.
std::size_t testable_bytes() {
  try {
    return testing::bytes_to_test();
  } catch (const std::runtime_error& error) {
    throw Unavailable(error.what());
  }
}

}  // namespace

Faults check_memory_patterns(Gpu& gpu) {
  const std::size_t total_bytes = describe_current_device().total_bytes;
  const Words words(testable_bytes() / sizeof(std::uint64_t));
  Faults faults;
  for (const Pattern pattern : testing::k_memory_patterns) {
    write_pattern(words.data(), words.size(), pattern);
    const PatternErrors errors = check_pattern(words.data(), words.size(), pattern);
    if (errors.wrong_words > 0 && faults.empty()) {
      std::ostringstream text;
      text << "memory does not keep what was written: " << describe(errors, words.size()) << std::hex
           << ", which should be 0x" << (pattern.base ^ (errors.first_word * pattern.step))
           << " and is now 0x" << words.download(errors.first_word, 1).front();
      faults.push_back(text.str());
    }
  }
  gpu.memory_share = static_cast<double>(words.memory().bytes()) / static_cast<double>(total_bytes);
  return faults;
}

Faults measure_device_copy(Gpu& gpu) {
  const Words source(test_size(1 << 27, 250));  // 1 GiB, far beyond any L2 cache
  const Words target(source.size());
  write_pattern(source.data(), source.size(), k_address_pattern);
  Faults faults;
  // Every byte is both read and written.
  measure(
      Speed::DeviceCopy, 2 * source.memory().bytes(), [&] { enqueue_copy(source.memory(), target.memory()); },
      verify_on_device(target, k_address_pattern), gpu.speeds, faults);
  return faults;
}

Faults measure_host_copies(Gpu& gpu) {
  // Memory on another socket would make a healthy GPU look slow.
  gpu.used_nearest_memory = bind_thread_near(gpu.bus_id);
  const Words on_device(test_size(1 << 25, 250));  // 256 MiB
  const DeviceMemory& memory = on_device.memory();
  const PinnedWords on_host(on_device.size());
  for (std::size_t index = 0; index < on_device.size(); ++index) {
    on_host.words()[index] = address_word(index);
  }
  Faults faults;
  measure(
      Speed::HostToDevice, memory.bytes(), [&] { enqueue_copy(on_host, memory); },
      verify_on_device(on_device, k_address_pattern), gpu.speeds, faults);

  write_pattern(on_device.data(), on_device.size(), k_address_pattern);
  std::fill(on_host.words().begin(), on_host.words().end(), 0);
  measure(
      Speed::DeviceToHost, memory.bytes(), [&] { enqueue_copy(memory, on_host); },
      [&] { return verify_on_host(on_host.words()); }, gpu.speeds, faults);
  return faults;
}

Faults measure_pair(Pair& pair, std::size_t count) {
  const Pattern pattern{static_cast<std::uint64_t>(pair.from) << 32 | pair.to, testing::k_address_step};
  const DeviceScope receiver(pair.to);
  const Words target(count);
  synchronize();
  const DeviceScope sender(pair.from);
  const Words source(count);
  write_pattern(source.data(), count, pattern);
  std::optional<PeerAccess> access;
  if (pair.peer_access) {
    access.emplace(pair.from, pair.to);
  }
  const std::size_t bytes = source.memory().bytes();
  const Verify verify = verify_on_device(target, pattern);
  Faults faults;
  // The sender writes and then the receiver reads, so that the link carries both kinds of request.
  measure(
      Speed::PeerCopy, bytes, [&] { enqueue_copy(source.memory(), target.memory()); }, verify, pair.speeds,
      faults);
  if (access) {
    const DeviceScope reader(pair.to);
    measure(
        Speed::PeerRead, bytes, [&] { copy_words(source.data(), count, target.data()); }, verify, pair.speeds,
        faults);
  }
  return faults;
}

}  // namespace kernels::acceptance
