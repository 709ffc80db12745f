#include <cuda_runtime.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <map>
#include <memory>
#include <thread>
#include <utility>

#include "emulation/launch.hpp"
#include "emulation/machine.hpp"
#include "emulation/platform.hpp"
#include "runtime/host.hpp"

namespace kernels::emulation {
namespace {

constexpr int k_devices = 8;
constexpr std::size_t k_allocation_alignment = 256;
// cudaMemGetInfo reports this value, and the memory test takes its size from it. Allocations are not limited
// to it.
constexpr std::size_t k_free_bytes = std::size_t{1} << 20;

struct Device {
  std::map<std::uintptr_t, std::size_t> allocations;
  std::deque<StreamWork> stream;
  cudaError_t fault = cudaSuccess;  // sticky, as on a GPU
  std::array<bool, k_devices> peer_enabled{};
};

std::mutex machine_mutex;
std::array<Device, k_devices> devices;
thread_local int current = 0;
thread_local cudaError_t last_error = cudaSuccess;

cudaError_t fail(cudaError_t error) {
  return last_error = error;
}

bool exists(int device) {
  return device >= 0 && device < k_devices;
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

cudaError_t drain(int device) {
  cudaError_t state = query(device);
  for (; state == cudaErrorNotReady; state = query(device)) {
    usleep(100);
  }
  return state;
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
constexpr std::array<ErrorText, 14> k_error_texts{{
    {"cudaSuccess", "no error"},
    {"cudaErrorInvalidValue", "the range is outside the emulated device's allocations"},
    {"cudaErrorMemoryAllocation", "the host is out of memory"},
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
}};

}  // namespace

std::unique_lock<std::mutex> lock_machine() {
  return std::unique_lock(machine_mutex);
}

void enqueue(int device, StreamWork work) {
  devices[device].stream.push_back(std::move(work));
}

bool device_owns(int device, const void* memory, std::size_t bytes) {
  if (memory == nullptr) {
    return bytes == 0;
  }
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const auto& allocations = devices[device].allocations;
  auto allocation = allocations.upper_bound(address);
  if (allocation == allocations.begin()) {
    return false;
  }
  --allocation;
  return address + bytes <= allocation->first + allocation->second;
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
  for (const void* pointer : pointers) {
    if (!device_owns(current, pointer, 0)) {
      fail(cudaErrorIllegalAddress);
      return;
    }
  }
  enqueue(current, [blocks, threads, device = current, body = std::move(thread_body)] {
    const auto call = [](const void* function) { (*static_cast<const std::function<void()>*>(function))(); };
    if (run_grid(blocks, threads, call, &body) == GridResult::Diverged) {
      devices[device].fault = cudaErrorLaunchFailure;
    }
    return true;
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
  *count = emu::k_devices;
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
  emu::current = device;
  return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp* properties, int /*device*/) {
  properties->name = "emulated on the host, not a GPU";
  return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int /*device*/) {
  switch (attribute) {
    case cudaDevAttrMultiProcessorCount:
      *value = 1;  // with a small grid, even small shapes need several iterations of a grid-stride loop
      break;
    case cudaDevAttrIntegrated:
      *value = emu::unified_meminfo() != nullptr ? 1 : 0;
      break;
    case cudaDevAttrComputeCapabilityMajor:
      *value = emu::architecture() / 10;
      break;
    case cudaDevAttrComputeCapabilityMinor:
      *value = emu::architecture() % 10;
      break;
  }
  return cudaSuccess;
}

// The devices form two groups of four, so that copies are tested both with and without peer access.
cudaError_t cudaDeviceCanAccessPeer(int* can_access, int device, int peer) {
  *can_access = device != peer && device / 4 == peer / 4 ? 1 : 0;
  return cudaSuccess;
}

cudaError_t cudaDeviceEnablePeerAccess(int peer, unsigned /*flags*/) {
  int can_access = 0;
  cudaDeviceCanAccessPeer(&can_access, emu::current, peer);
  if (!emu::exists(peer) || can_access == 0) {
    return emu::fail(cudaErrorInvalidDevice);
  }
  const auto lock = emu::lock_machine();
  const bool was_enabled = std::exchange(emu::devices[emu::current].peer_enabled[peer], true);
  return was_enabled ? emu::fail(cudaErrorPeerAccessAlreadyEnabled) : cudaSuccess;
}

cudaError_t cudaMemGetInfo(std::size_t* free_bytes, std::size_t* total_bytes) {
  *free_bytes = *total_bytes = emu::k_free_bytes;
  if (const char* meminfo = emu::unified_meminfo()) {
    *free_bytes = kernels::read_meminfo(meminfo, "MemFree");  // as on a GB10, without the page cache
    *total_bytes = kernels::read_meminfo(meminfo, "MemTotal");
  }
  return cudaSuccess;
}

cudaError_t cudaMalloc(void** memory, std::size_t bytes) {
  if (posix_memalign(memory, emu::k_allocation_alignment, bytes) != 0) {
    return emu::fail(cudaErrorMemoryAllocation);
  }
  const auto lock = emu::lock_machine();
  emu::devices[emu::current].allocations[reinterpret_cast<std::uintptr_t>(*memory)] = bytes;
  return cudaSuccess;
}

cudaError_t cudaFree(void* memory) {
  const cudaError_t state = emu::drain(emu::current);
  if (memory == nullptr) {
    return state;
  }
  const auto lock = emu::lock_machine();
  if (emu::devices[emu::current].allocations.erase(reinterpret_cast<std::uintptr_t>(memory)) == 0) {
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
