// The CUDA calls that time a device and move data to it, wrapped as in runtime/device.hpp.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "runtime/buffer.hpp"
#include "runtime/stopwatch.hpp"

struct CUevent_st;

namespace kernels::acceptance {

// Measures the work that is queued between `start` and `stop` with the device's own clock, so the host's
// delays do not count. Create and use it while the same device is current.
class DeviceTimer {
 public:
  DeviceTimer();

  void start() const;
  void stop() const;
  // Waits for the work.
  Seconds elapsed() const;

 private:
  struct Release {
    void operator()(CUevent_st* event) const;
  };

  std::unique_ptr<CUevent_st, Release> m_start;
  std::unique_ptr<CUevent_st, Release> m_stop;
};

// Page-locked host memory, which a GPU copies without a staging buffer.
class PinnedWords {
 public:
  explicit PinnedWords(std::size_t count);

  std::span<std::uint64_t> words() const { return {m_words.get(), m_count}; }

 private:
  struct Release {
    void operator()(std::uint64_t* words) const;
  };

  std::unique_ptr<std::uint64_t, Release> m_words;
  std::size_t m_count;
};

// Each queues a copy between buffers of one size on the current device's stream.
void enqueue_copy(const PinnedWords& from, const DeviceMemory& to);
void enqueue_copy(const DeviceMemory& from, const PinnedWords& to);
void enqueue_copy(const DeviceMemory& from, const DeviceMemory& to);

// True if each of the two devices can address the other's memory.
bool supports_peer_access(int first, int second);

// Lets two devices address each other's memory until the end of the scope. Access is given up again because,
// without an NVSwitch, a device may have only eight peers at a time.
class PeerAccess {
 public:
  PeerAccess(int first, int second);
  ~PeerAccess();
  PeerAccess(const PeerAccess&) = delete;
  PeerAccess& operator=(const PeerAccess&) = delete;

 private:
  int m_first;
  int m_second;
};

// In upper case, such as 0000:3B:00.0.
std::string pci_bus_id(int device);

}  // namespace kernels::acceptance
