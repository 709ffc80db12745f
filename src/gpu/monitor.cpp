#include "gpu/monitor.hpp"

#include <sys/eventfd.h>

#include <algorithm>
#include <utility>

#include "gpu/nvidia_smi.hpp"

namespace proctor {

GpuMonitor::GpuMonitor(std::vector<std::string> uuids, std::shared_ptr<const GpuSample> first)
    : m_uuids(std::move(uuids)), m_latest(first ? std::move(first) : std::make_shared<const GpuSample>()) {
  std::erase(m_uuids, "");
  if (!m_uuids.empty()) {
    m_ready = Descriptor(::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    m_abort = Descriptor(::eventfd(0, EFD_CLOEXEC));
    m_meter.observe(*m_latest);
    m_thread = std::thread([this] { keep_sampling(); });
  }
}

void GpuMonitor::stop() {
  if (!m_thread.joinable()) {
    return;
  }
  {
    const std::lock_guard lock(m_mutex);
    m_is_stopping = true;
  }
  ::eventfd_write(m_abort.get(), 1);
  m_changed.notify_one();
  m_thread.join();
}

std::shared_ptr<const GpuSample> GpuMonitor::take_sample() {
  const std::lock_guard lock(m_mutex);
  if (std::exchange(m_is_taken, true)) {
    return nullptr;
  }
  eventfd_t ignored = 0;
  ::eventfd_read(m_ready.get(), &ignored);
  return m_latest;
}

void GpuMonitor::request_sample(Seconds time) {
  const std::lock_guard lock(m_mutex);
  m_requested = std::max(m_requested, time);
  m_changed.notify_one();
}

void GpuMonitor::begin_attempt(int agent, const std::vector<std::string>& uuids, bool is_alone) {
  const std::lock_guard lock(m_mutex);
  m_meter.begin(agent, uuids, is_alone, steady_now());
  m_changed.notify_one();
}

MemoryUse GpuMonitor::end_attempt(int agent) {
  const std::lock_guard lock(m_mutex);
  return m_meter.end(agent);
}

// A young attempt is sampled often, because it may be a short one. Unless a sample is requested, a quick
// nvidia-smi runs for at most a fifth of the time.
Seconds GpuMonitor::next_due() const {
  constexpr Seconds k_shortest_pause{0.2};
  constexpr Seconds k_pause_with_attempts{1};
  constexpr Seconds k_longest_pause{5};
  constexpr double k_age_per_pause = 10;
  constexpr double k_pause_per_query = 4;
  const GpuSample& last = *m_latest;
  if (last.has_answer() && m_requested > last.started) {
    return last.finished;
  }
  const auto began = m_meter.latest_begin();
  if (!began || !last.has_answer()) {
    return last.finished + k_longest_pause;
  }
  const Seconds pause =
      std::clamp((last.finished - *began) / k_age_per_pause, k_shortest_pause, k_pause_with_attempts);
  return last.finished +
         std::clamp((last.finished - last.started) * k_pause_per_query, pause, k_longest_pause);
}

// Calls that hang in the driver cannot be killed and would pile up, so sampling ends after a few of them.
void GpuMonitor::keep_sampling() {
  std::unique_lock lock(m_mutex);
  for (int timeouts = 0; !m_is_stopping && timeouts < k_most_unanswered_queries;) {
    if (const Seconds left = next_due() - steady_now(); left > Seconds(0)) {
      m_changed.wait_for(lock, left);
      continue;
    }
    lock.unlock();
    auto sample = std::make_shared<const GpuSample>(sample_gpus(m_uuids, m_abort.get()));
    lock.lock();
    timeouts = sample->answer == GpuSample::Answer::timed_out ? timeouts + 1 : 0;
    m_meter.observe(*sample);
    m_latest = std::move(sample);
    m_is_taken = false;
    ::eventfd_write(m_ready.get(), 1);
  }
}

}  // namespace proctor
