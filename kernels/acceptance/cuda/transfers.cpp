#include "acceptance/cuda/transfers.hpp"

#include <array>
#include <cctype>

#include "runtime/check.hpp"
#include "runtime/device.hpp"

namespace kernels::acceptance {
namespace {

constexpr cudaStream_t k_default_stream = nullptr;

cudaEvent_t new_event() {
  cudaEvent_t event = nullptr;
  check(cudaEventCreate(&event), "cudaEventCreate");
  return event;
}

bool can_access(int device, int peer) {
  int answer = 0;
  check(cudaDeviceCanAccessPeer(&answer, device, peer), "cudaDeviceCanAccessPeer");
  return answer != 0;
}

void enable_access(int device, int peer) {
  const DeviceScope scope(device);
  enable_peer_access(peer);
}

// Errors are ignored here. If the device is broken, the call that was waiting for it has already failed.
void disable_access(int device, int peer) {
  int previous = device;
  cudaGetDevice(&previous);
  cudaSetDevice(device);
  cudaDeviceSynchronize();  // queued work may still use the peer's memory
  cudaDeviceDisablePeerAccess(peer);
  cudaGetLastError();
  cudaSetDevice(previous);
}

}  // namespace

DeviceTimer::DeviceTimer() : m_start(new_event()), m_stop(new_event()) {}

void DeviceTimer::start() const {
  check(cudaEventRecord(m_start.get(), k_default_stream), "cudaEventRecord");
}

void DeviceTimer::stop() const {
  check(cudaEventRecord(m_stop.get(), k_default_stream), "cudaEventRecord");
}

Seconds DeviceTimer::elapsed() const {
  check(cudaEventSynchronize(m_stop.get()), "cudaEventSynchronize");
  float milliseconds = 0;
  check(cudaEventElapsedTime(&milliseconds, m_start.get(), m_stop.get()), "cudaEventElapsedTime");
  return std::chrono::duration<double, std::milli>(milliseconds);
}

void DeviceTimer::Release::operator()(CUevent_st* event) const {
  cudaEventDestroy(event);
}

PinnedWords::PinnedWords(std::size_t count) : m_count(count) {
  void* memory = nullptr;
  check(cudaMallocHost(&memory, count * sizeof(std::uint64_t)), "cudaMallocHost");
  m_words.reset(static_cast<std::uint64_t*>(memory));
}

void PinnedWords::Release::operator()(std::uint64_t* words) const {
  cudaFreeHost(words);
}

void enqueue_copy(const PinnedWords& from, const DeviceMemory& to) {
  check(cudaMemcpyAsync(to.data(), from.words().data(), to.bytes(), cudaMemcpyHostToDevice, k_default_stream),
        "cudaMemcpyAsync to the device");
}

void enqueue_copy(const DeviceMemory& from, const PinnedWords& to) {
  check(
      cudaMemcpyAsync(to.words().data(), from.data(), from.bytes(), cudaMemcpyDeviceToHost, k_default_stream),
      "cudaMemcpyAsync from the device");
}

void enqueue_copy(const DeviceMemory& from, const DeviceMemory& to) {
  if (to.bytes() == 0) {
    return;
  }
  if (from.device() == to.device()) {
    check(cudaMemcpyAsync(to.data(), from.data(), to.bytes(), cudaMemcpyDeviceToDevice, k_default_stream),
          "cudaMemcpyAsync on the device");
  } else {
    check(
        cudaMemcpyPeerAsync(to.data(), to.device(), from.data(), from.device(), to.bytes(), k_default_stream),
        "cudaMemcpyPeerAsync");
  }
}

bool supports_peer_access(int first, int second) {
  return can_access(first, second) && can_access(second, first);
}

PeerAccess::PeerAccess(int first, int second) : m_first(first), m_second(second) {
  enable_access(first, second);
  enable_access(second, first);
}

PeerAccess::~PeerAccess() {
  disable_access(m_first, m_second);
  disable_access(m_second, m_first);
}

std::string pci_bus_id(int device) {
  std::array<char, 32> text{};
  check(cudaDeviceGetPCIBusId(text.data(), static_cast<int>(text.size()), device), "cudaDeviceGetPCIBusId");
  for (char& letter : text) {
    letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
  }
  return text.data();
}

}  // namespace kernels::acceptance
