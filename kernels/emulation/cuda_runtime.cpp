#include <cuda_runtime.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "emulation/launch.hpp"
#include "emulation/machine.hpp"
#include "emulation/node.hpp"
#include "emulation/platform.hpp"
#include "runtime/host.hpp"

namespace kernels::emulation {
namespace {

constexpr int k_most_peers = 8;  // without an NVSwitch
constexpr std::size_t k_allocation_alignment = 256;
// cudaMemGetInfo reports this value, and the memory test takes its size from it. Allocations are not limited
// to it.
constexpr std::size_t k_free_bytes = std::size_t{1} << 20;

struct Device {
  std::map<std::byte*, std::size_t, std::less<>> allocations;
  std::deque<StreamWork> stream;
  cudaError_t fault = cudaSuccess;  // sticky, as on a GPU
  std::array<bool, k_most_devices> peer_enabled{};
  double clock = 0;
  int copies = 0;
};

std::mutex machine_mutex;
std::array<Device, k_most_devices> devices;
thread_local int current = 0;
thread_local cudaError_t last_error = cudaSuccess;

void apply_stuck_bit(int device) {
  const std::optional<std::size_t> offset = node().gpus[device].stuck_byte;
  if (!offset) {
    return;
  }
  for (const auto& [memory, bytes] : devices[device].allocations) {
    if (*offset < bytes) {
      memory[*offset] |= std::byte{1};
    }
  }
}

void finish_work(int device, double seconds) {
  devices[device].clock += seconds;
  apply_stuck_bit(device);
}

// Returns the device whose memory a kernel on the current device reaches at `pointer`.
std::optional<int> owner_of(const void* pointer) {
  if (device_owns(current, pointer, 0)) {
    return current;
  }
  for (int peer = 0; exists(peer); ++peer) {
    if (has_peer_access(current, peer) && device_owns(peer, pointer, 0)) {
      return peer;
    }
  }
  return std::nullopt;
}

cudaError_t query(int index) {
  const auto lock = lock_machine();
  for (Device& device : devices) {
    while (!device.stream.empty() && device.stream.front()()) {
      device.stream.pop_front();
    }
  }
  if (devices[index].fault != cudaSuccess) {
    return fail(devices[index].fault);
  }
  return devices[index].stream.empty() ? cudaSuccess : cudaErrorNotReady;
}

constexpr int k_host = -1;

cudaError_t copy(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  for (const auto& [device, memory] : {std::pair<int, const void*>{to_device, to}, {from_device, from}}) {
    if (device == k_host) {
      continue;
    }
    if (const cudaError_t state = drain(device); state != cudaSuccess) {
      return state;
    }
    const auto lock = lock_machine();
    if (!device_owns(device, memory, bytes)) {
      return fail(cudaErrorInvalidValue);
    }
  }
  if (bytes > 0) {
    std::memcpy(to, from, bytes);
  }
  return cudaSuccess;
}

struct ErrorText {
  const char* name;
  const char* description;
};

// In the order of cudaError_t.
constexpr std::array<ErrorText, 20> k_error_texts{{
    {"cudaSuccess", "no error"},
    {"cudaErrorInvalidValue", "the range is outside the emulated device's allocations"},
    {"cudaErrorMemoryAllocation", "the emulated device or the host is out of memory"},
    {"cudaErrorInvalidConfiguration", "the grid is empty or its blocks are too large"},
    {"cudaErrorInvalidDevice", "there is no such emulated device"},
    {"cudaErrorNotReady", "the stream has work left"},
    {"cudaErrorIllegalAddress", "a kernel was given a pointer outside its device"},
    {"cudaErrorPeerAccessAlreadyEnabled", "peer access was enabled before"},
    {"cudaErrorLaunchFailure", "some threads never reached a barrier or shuffle that others wait at"},
    {"cudaErrorInsufficientDriver", "the emulated driver cannot serve this runtime"},
    {"cudaErrorCallRequiresNewerDriver", "the emulated driver lacks this call"},
    {"cudaErrorUnsupportedPtxVersion", "the emulated driver cannot compile this toolkit's PTX"},
    {"cudaErrorNoKernelImageForDevice", "the build has no code for the emulated architecture"},
    {"cudaErrorInvalidDeviceFunction", "the build has no such kernel"},
    {"cudaErrorInvalidResourceHandle", "the event belongs to another device, or was never recorded"},
    {"cudaErrorPeerAccessNotEnabled", "peer access was not enabled"},
    {"cudaErrorTooManyPeers", "without an NVSwitch, a device may have only eight peers"},
    {"cudaErrorNvlinkUncorrectable", "a kernel read over a broken link"},
    {"cudaErrorDevicesUnavailable", "the emulated device is busy or unavailable"},
    {"cudaErrorSystemNotReady", "the emulated fabric has not started"},
}};

}  // namespace

std::unique_lock<std::mutex> lock_machine() {
  return std::unique_lock(machine_mutex);
}

cudaError_t fail(cudaError_t error) {
  return last_error = error;
}

bool exists(int device) {
  return device >= 0 && device < std::ssize(node().gpus);
}

int current_device() {
  return current;
}

cudaError_t drain(int device) {
  cudaError_t state = query(device);
  for (; state == cudaErrorNotReady; state = query(device)) {
    usleep(100);
  }
  return state;
}

void reset_devices() {
  const auto lock = lock_machine();
  for (Device& device : devices) {
    device = Device{.allocations = std::move(device.allocations), .stream = {}};
  }
  current = 0;
  last_error = cudaSuccess;
}

void enqueue(int device, StreamWork work) {
  devices[device].stream.emplace_back([device, attempt = std::move(work)] {
    constexpr double k_seconds = 10e-6;
    const bool done = attempt();
    if (done) {
      finish_work(device, k_seconds);
    }
    return done;
  });
}

void enqueue_timed(int device, double seconds, std::function<void()> work) {
  devices[device].stream.emplace_back([device, seconds, run = std::move(work)] {
    run();
    finish_work(device, seconds);
    return true;
  });
}

double clock_of(int device) {
  return devices[device].clock;
}

int count_copy(int device) {
  return ++devices[device].copies;
}

bool has_peer_access(int device, int peer) {
  return devices[device].peer_enabled[peer];
}

bool device_owns(int device, const void* memory, std::size_t bytes) {
  if (memory == nullptr) {
    return bytes == 0;
  }
  const auto& allocations = devices[device].allocations;
  auto allocation = allocations.upper_bound(memory);
  if (allocation == allocations.begin()) {
    return false;
  }
  --allocation;
  return reinterpret_cast<std::uintptr_t>(memory) + bytes <=
         reinterpret_cast<std::uintptr_t>(allocation->first) + allocation->second;
}

void launch_grid(unsigned blocks, unsigned threads, std::initializer_list<const void*> pointers,
                 std::function<void()> thread_body) {
  if (blocks == 0 || blocks > INT32_MAX || threads == 0 || threads > k_max_block_threads) {
    fail(cudaErrorInvalidConfiguration);
    return;
  }
  if (const cudaError_t error = load_code().error; error != cudaSuccess) {
    fail(error);
    return;
  }
  const auto lock = lock_machine();
  double rate = memory_rate(current);
  bool breaks = false;
  for (const void* pointer : pointers) {
    const std::optional<int> owner = owner_of(pointer);
    if (!owner) {
      fail(cudaErrorIllegalAddress);
      return;
    }
    if (*owner != current) {
      rate = link_rate(*owner, current, true);
      breaks = node().links[*owner][current].breaks_kernels;
    }
  }
  // The clock takes every thread to move 16 bytes.
  const double seconds = 16.0 * blocks * threads / rate;
  enqueue_timed(current, seconds, [blocks, threads, breaks, device = current, body = std::move(thread_body)] {
    const auto call = [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); };
    if (breaks) {
      devices[device].fault = cudaErrorNvlinkUncorrectable;
    } else if (run_grid(blocks, threads, call, &body) == GridResult::Diverged) {
      devices[device].fault = cudaErrorLaunchFailure;
    }
  });
}

}  // namespace kernels::emulation

namespace emu = kernels::emulation;

const char* cudaGetErrorName(cudaError_t error) {
  return emu::k_error_texts.at(error).name;
}

const char* cudaGetErrorString(cudaError_t error) {
  return emu::k_error_texts.at(error).description;
}

cudaError_t cudaGetLastError() {
  return std::exchange(emu::last_error, cudaSuccess);
}

cudaError_t cudaDriverGetVersion(int* version) {
  *version = emu::driver_version();
  return cudaSuccess;
}

cudaError_t cudaRuntimeGetVersion(int* version) {
  *version = emu::toolkit_version();
  return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, void (* /*kernel*/)()) {
  const emu::LoadedCode code = emu::load_code();
  attributes->ptxVersion = code.architecture;
  return code.error == cudaSuccess ? cudaSuccess : emu::fail(code.error);
}

cudaError_t cudaGetDeviceCount(int* count) {
  if (!emu::driver_serves_runtime()) {
    return emu::fail(cudaErrorInsufficientDriver);
  }
  if (!emu::node().fabric_is_ready) {
    return emu::fail(cudaErrorSystemNotReady);
  }
  *count = static_cast<int>(emu::node().gpus.size());
  return cudaSuccess;
}

cudaError_t cudaGetDevice(int* device) {
  *device = emu::current;
  return cudaSuccess;
}

cudaError_t cudaSetDevice(int device) {
  if (!emu::exists(device)) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  if (!emu::node().gpus[device].opens) {
    return emu::fail(cudaErrorDevicesUnavailable);
  }
  emu::current = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int device) {
  properties->name = emu::node().gpus.at(device).name.c_str();
  return cudaSuccess;
}

cudaError_t cudaDeviceGetPCIBusId(char* text, int size, int device) {
  std::snprintf(text, size, "%s", emu::bus_id_of(device).c_str());
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      *value = 1;  // with a small grid, even small shapes need several iterations of a grid-stride loop
      break;
    case cudaDevAttrIntegrated:
      *value = emu::unified_meminfo() != nullptr ? 1 : 0;
      break;
    case cudaDevAttrComputeCapabilityMajor:
      *value = emu::architecture_of(device) / 10;
      break;
    case cudaDevAttrComputeCapabilityMinor:
      *value = emu::architecture_of(device) % 10;
      break;
  }
  return cudaSuccess;
}

cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  if (!emu::exists(device) || !emu::exists(peer)) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  *can_access = device != peer && emu::node().links[peer][device].peer_access ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  int can_access = 0;
  cudaDeviceCanAccessPeer(&can_access, emu::current, peer);
  if (can_access == 0) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  const auto lock = emu::lock_machine();
  auto& enabled = emu::devices[emu::current].peer_enabled;
  if (enabled[peer]) {
    return emu::fail(cudaErrorPeerAccessAlreadyEnabled);
  }
  if (emu::node().gpus[emu::current].switch_links == 0 &&
      std::count(enabled.begin(), enabled.end(), true) == emu::k_most_peers) {
    return emu::fail(cudaErrorTooManyPeers);
  }
  enabled[peer] = true;
  return cudaSuccess;
}

cudaError_t cudaDeviceDisablePeerAccess(int peer) {
  const auto lock = emu::lock_machine();
  const bool was_enabled = std::exchange(emu::devices[emu::current].peer_enabled.at(peer), false);
  return was_enabled ? cudaSuccess : emu::fail(cudaErrorPeerAccessNotEnabled);
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  *free_bytes = emu::node().gpus[emu::current].free_bytes.value_or(emu::k_free_bytes);
  *total_bytes = emu::k_free_bytes;
  if (const char* meminfo = emu::unified_meminfo()) {
    *free_bytes = kernels::read_meminfo(meminfo, "MemFree");  // as on a GB10, without the page cache
    *total_bytes = kernels::read_meminfo(meminfo, "MemTotal");
  }
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (bytes > emu::node().gpus[emu::current].free_bytes.value_or(bytes) ||
      posix_memalign(memory, emu::k_allocation_alignment, bytes) != 0) {
    return emu::fail(cudaErrorMemoryAllocation);
  }
  const auto lock = emu::lock_machine();
  emu::devices[emu::current].allocations[static_cast<std::byte*>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const cudaError_t state = emu::drain(emu::current);
  if (memory == nullptr) {
    return state;
  }
  const auto lock = emu::lock_machine();
  if (emu::devices[emu::current].allocations.erase(static_cast<std::byte*>(memory)) == 0) {
    return emu::fail(cudaErrorInvalidValue);
  }
  std::free(memory);
  return state;
}

cudaError_t cudaMemset(void* memory, int value, std::size_t bytes) {
  const auto lock = emu::lock_machine();
  if (!emu::device_owns(emu::current, memory, bytes)) {
    return emu::fail(cudaErrorInvalidValue);
  }
  emu::enqueue(emu::current, [=] {
    std::memset(memory, value, bytes);
    return true;
  });
  return cudaSuccess;
}

cudaError_t cudaMemcpy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
  return emu::copy(to, kind == cudaMemcpyDeviceToHost ? emu::k_host : emu::current, from,
                   kind == cudaMemcpyHostToDevice ? emu::k_host : emu::current, bytes);
}

cudaError_t cudaMemcpyPeer(void* to, int to_device, const void* from, int from_device, std::size_t bytes) {
  if (!emu::exists(to_device) || !emu::exists(from_device)) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  return emu::copy(to, to_device, from, from_device, bytes);
}

cudaError_t cudaLaunchHostFunc(cudaStream_t /*stream*/, void (*function)(void*), void* argument) {
  const auto lock = emu::lock_machine();
  const auto done = std::make_shared<std::atomic<bool>>(false);
  emu::enqueue(emu::current, [=, thread = std::shared_ptr<std::jthread>()]() mutable {
    if (!thread) {
      thread = std::make_shared<std::jthread>([=] {
        function(argument);
        *done = true;
      });
    }
    return done->load();
  });
  return cudaSuccess;
}

cudaError_t cudaStreamQuery(cudaStream_t /*stream*/) {
  return emu::query(emu::current);
}

cudaError_t cudaDeviceSynchronize() {
  return emu::drain(emu::current);
}
