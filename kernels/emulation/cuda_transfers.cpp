// The emulated runtime's events, page-locked memory and asynchronous copies.
#include <cuda_runtime.h>

#include <cstring>
#include <map>
#include <memory>
#include <optional>

#include "emulation/machine.hpp"
#include "emulation/node.hpp"

struct CUevent_st {
  int device;
  // Null until the event is recorded, and empty until the stream has reached it.
  std::shared_ptr<std::optional<double>> time{};
};

namespace {

namespace emu = kernels::emulation;

std::map<const void*, std::size_t> pinned;

// Real CUDA also accepts pageable memory, but then the copy is staged, and its time says little about the
// link.
bool is_pinned(const void* memory, std::size_t bytes) {
  return pinned.contains(memory) && bytes <= pinned.at(memory);
}

cudaError_t enqueue_copy(void* to, const void* from, std::size_t bytes, double rate) {
  const int device = emu::current_device();
  const bool corrupt = emu::count_copy(device) == emu::node().gpus[device].corrupt_copy;
  emu::enqueue_timed(device, static_cast<double>(bytes) / rate, [=] {
    std::memcpy(to, from, bytes);
    if (corrupt) {
      static_cast<char*>(to)[bytes / 2] ^= 1;
    }
  });
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  *event = new CUevent_st{emu::current_device()};
  return cudaSuccess;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  delete event;
  return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
  if (event->device != emu::current_device()) {
    return emu::fail(cudaErrorInvalidResourceHandle);
  }
  const auto lock = emu::lock_machine();
  event->time = std::make_shared<std::optional<double>>();
  emu::enqueue_timed(event->device, 0,
                     [device = event->device, time = event->time] { *time = emu::clock_of(device); });
  return cudaSuccess;
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return emu::drain(event->device);
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  const auto lock = emu::lock_machine();
  if (!start->time || !stop->time || start->device != stop->device) {
    return emu::fail(cudaErrorInvalidResourceHandle);
  }
  if (!*start->time || !*stop->time) {
    return cudaErrorNotReady;
  }
  *milliseconds = static_cast<float>((**stop->time - **start->time) * 1e3);
  return cudaSuccess;
}

cudaError_t cudaMallocHost(void** memory, std::size_t bytes) {
  *memory = std::malloc(bytes);
  if (*memory == nullptr) {
    return emu::fail(cudaErrorMemoryAllocation);
  }
  const auto lock = emu::lock_machine();
  pinned.emplace(*memory, bytes);
  return cudaSuccess;
}

cudaError_t cudaFreeHost(void* memory) {
  const cudaError_t state = emu::drain(emu::current_device());
  const auto lock = emu::lock_machine();
  if (pinned.erase(memory) == 0) {
    return emu::fail(cudaErrorInvalidValue);
  }
  std::free(memory);
  return state;
}

cudaError_t cudaMemcpyAsync(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t /*stream*/) {
  const int device = emu::current_device();
  const auto lock = emu::lock_machine();
  const auto holds = [&](const void* memory, bool on_host) {
    return on_host ? is_pinned(memory, bytes) : emu::device_owns(device, memory, bytes);
  };
  if (!holds(from, kind == cudaMemcpyHostToDevice) || !holds(to, kind == cudaMemcpyDeviceToHost)) {
    return emu::fail(cudaErrorInvalidValue);
  }
  // A copy on the device both reads and writes its memory.
  return enqueue_copy(
      to, from, bytes,
      kind == cudaMemcpyDeviceToDevice ? emu::memory_rate(device) / 2 : emu::host_link_rate(device));
}

// As on a GPU, this silently goes through the host unless peer access is enabled.
cudaError_t cudaMemcpyPeerAsync(void* to, int to_device, const void* from, int from_device, std::size_t bytes,
                                cudaStream_t /*stream*/) {
  if (!emu::exists(to_device) || !emu::exists(from_device)) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  const auto lock = emu::lock_machine();
  if (!emu::device_owns(to_device, to, bytes) || !emu::device_owns(from_device, from, bytes)) {
    return emu::fail(cudaErrorInvalidValue);
  }
  return enqueue_copy(to, from, bytes,
                      emu::link_rate(from_device, to_device, emu::has_peer_access(from_device, to_device)));
}
