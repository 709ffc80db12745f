#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "base/descriptor.hpp"
#include "gpu/memory_meter.hpp"
#include "gpu/sample.hpp"

namespace proctor {

// Samples this machine's GPUs on a thread of its own, and measures the memory of attempts. No call waits for
// nvidia-smi. While it runs, nvidia-smi is a child of this process in this process's session, and must be
// left for that thread to reap.
class GpuMonitor {
 public:
  // `first` is the sample that found the GPUs. If no UUID is given, nothing is ever sampled.
  GpuMonitor(std::vector<std::string> uuids, std::shared_ptr<const GpuSample> first);
  GpuMonitor(const GpuMonitor&) = delete;
  ~GpuMonitor() { stop(); }

  // Becomes readable when there is a sample that `take_sample` has not returned yet.
  int fd() const { return m_ready.get(); }
  // Returns null if there is no new sample.
  std::shared_ptr<const GpuSample> take_sample();
  // Asks for a sample that starts at `time` or later, unless there has been one.
  void request_sample(Seconds time);
  void stop();

  // As in GpuMemoryMeter.
  void begin_attempt(int agent, const std::vector<std::string>& uuids, bool is_alone);
  MemoryUse end_attempt(int agent);

 private:
  void keep_sampling();
  Seconds next_due() const;

  std::vector<std::string> m_uuids;
  Descriptor m_ready;
  Descriptor m_abort;
  std::mutex m_mutex;  // guards the members below
  std::condition_variable m_changed;
  std::shared_ptr<const GpuSample> m_latest;
  bool m_is_taken = true;
  bool m_is_stopping = false;
  Seconds m_requested{};
  GpuMemoryMeter m_meter;
  std::thread m_thread;
};

}  // namespace proctor
