#include "runtime/device.hpp"

#include <algorithm>
#include <stdexcept>

#include "runtime/check.hpp"
#include "runtime/compatibility.hpp"
#include "runtime/host.hpp"

#ifdef KERNELS_EMULATED
#include "emulation/platform.hpp"
#endif

namespace kernels {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_device()), "cudaDeviceGetAttribute");
  return value;
}

const char* meminfo_path() {
#ifdef KERNELS_EMULATED
  return emulation::unified_meminfo();
#else
  return "/proc/meminfo";
#endif
}

}  // namespace

void check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) {
    return;
  }
  cudaGetLastError();  // clears the error, which the next launch would otherwise report again
  if (result == cudaErrorNoKernelImageForDevice || result == cudaErrorInvalidDeviceFunction) {
    throw BuildMismatch("it has no code for this GPU: " + rebuild_advice());
  }
  const std::string failure = std::string(call) + " failed: " + cudaGetErrorName(result);
  if (result == cudaErrorMemoryAllocation) {
    throw OutOfMemory(failure + " (out of memory; other processes may hold it)");
  }
  if (result == cudaErrorSystemNotReady) {
    throw std::runtime_error(failure + " (a node with NVSwitches needs nvidia-fabricmanager to be running)");
  }
  if (result == cudaErrorInsufficientDriver || result == cudaErrorCallRequiresNewerDriver ||
      result == cudaErrorUnsupportedPtxVersion) {
    const auto [driver, toolkit] = cuda_versions();
    if (driver == 0) {
      throw std::runtime_error(failure + " (no NVIDIA driver was found)");
    }
    if (driver < toolkit) {
      throw BuildMismatch("the driver is older than the toolkit: it supports CUDA " +
                          cuda_version_text(driver) + ", and the suite was built with CUDA " +
                          cuda_version_text(toolkit) +
                          "; update the driver, or build with a toolkit that it supports");
    }
  }
  throw std::runtime_error(failure + " (" + cudaGetErrorString(result) + ")");
}

// The runtime is linked statically, so its version is the header's. That holds even if it cannot start.
CudaVersions cuda_versions() {
  CudaVersions versions{0, 0};
  cudaDriverGetVersion(&versions.driver);
#ifdef KERNELS_EMULATED
  cudaRuntimeGetVersion(&versions.toolkit);
#else
  versions.toolkit = CUDART_VERSION;
#endif
  return versions;
}

std::string cuda_version_text(int version) {
  return std::to_string(version / 1000) + "." + std::to_string(version % 1000 / 10);
}

bool is_emulated() {
#ifdef KERNELS_EMULATED
  return true;
#else
  return false;
#endif
}

int device_count() {
  int count = 0;
  check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
  return count;
}

int current_device() {
  int device = 0;
  check(cudaGetDevice(&device), "cudaGetDevice");
  return device;
}

void select_device(int device) {
  check(cudaSetDevice(device), "cudaSetDevice");
}

DeviceInfo describe_current_device() {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, current_device()), "cudaGetDeviceProperties");
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  check(cudaMemGetInfo(&free_bytes, &total_bytes), "cudaMemGetInfo");
  const bool shares_host_memory = attribute(cudaDevAttrIntegrated) != 0;
  if (shares_host_memory) {
    // CUDA counts the page cache as used, and after a large download that is nearly all of the memory.
    free_bytes = std::min(total_bytes, read_meminfo(meminfo_path(), "MemAvailable"));
  }
  return {properties.name, device_architecture(), shares_host_memory, free_bytes, total_bytes};
}

int device_architecture() {
  return attribute(cudaDevAttrComputeCapabilityMajor) * 10 + attribute(cudaDevAttrComputeCapabilityMinor);
}

int multiprocessor_count() {
  return attribute(cudaDevAttrMultiProcessorCount);
}

void synchronize() {
  check(cudaDeviceSynchronize(), "cudaDeviceSynchronize");
}

bool is_idle() {
  const cudaError_t state = cudaStreamQuery(nullptr);
  if (state == cudaErrorNotReady) {
    return false;
  }
  check(state, "cudaStreamQuery");
  return true;
}

void block_stream(void (*wait)(void*), void* argument) {
  check(cudaLaunchHostFunc(nullptr, wait, argument), "cudaLaunchHostFunc");
}

bool enable_peer_access(int peer) {
  int can_access = 0;
  check(cudaDeviceCanAccessPeer(&can_access, current_device(), peer), "cudaDeviceCanAccessPeer");
  if (can_access == 0) {
    return false;
  }
  const cudaError_t result = cudaDeviceEnablePeerAccess(peer, 0);
  if (result == cudaErrorPeerAccessAlreadyEnabled) {
    cudaGetLastError();
  } else {
    check(result, "cudaDeviceEnablePeerAccess");
  }
  return true;
}

DeviceScope::~DeviceScope() {
  cudaSetDevice(m_previous);
}

}  // namespace kernels
