#include <climits>

#include "acceptance/cuda/repeats.hpp"
#include "device/launch.cuh"

namespace kernels::acceptance {
namespace {

__global__ void delay_kernel([[maybe_unused]] long long cycles) {
#ifndef KERNELS_EMULATED
  const long long start = clock64();
  while (clock64() - start < cycles) {
  }
#endif
}

__global__ void periodic_check_kernel(std::uint64_t* words, std::size_t count, const std::uint64_t* period,
                                      unsigned period_words, PatternErrors* errors) {
  unsigned long long wrong = 0;
  unsigned long long first = ULLONG_MAX;
  for (std::size_t at = first_item(Per::Thread); at < count; at += item_stride(Per::Thread)) {
    if (words[at] != period[static_cast<unsigned>(at) % period_words] && wrong++ == 0) {
      first = at;
    }
    words[at] = ULLONG_MAX;
  }
  if (wrong > 0) {
    atomicAdd(&errors->wrong_words, wrong);
    atomicMin(&errors->first_word, first);
  }
}

}  // namespace

void delay_stream(Seconds time) {
  constexpr double k_cycles_per_second = 2e9;  // about the clock of every supported GPU
  launch(delay_kernel, 1, Per::Thread, static_cast<long long>(time.count() * k_cycles_per_second));
}

PeriodicCheck::PeriodicCheck(const std::vector<std::uint64_t>& period)
    : m_period(period), m_errors(std::vector<PatternErrors>{{0, ULLONG_MAX}}) {}

void PeriodicCheck::enqueue(const DeviceMemory& output) const {
  const std::size_t count = output.bytes() / sizeof(std::uint64_t);
  launch(periodic_check_kernel, count, Per::Thread, reinterpret_cast<std::uint64_t*>(output.data()), count,
         m_period.data(), static_cast<unsigned>(m_period.size()), m_errors.data());
}

PatternErrors PeriodicCheck::errors() const {
  return m_errors.download().front();
}

}  // namespace kernels::acceptance
