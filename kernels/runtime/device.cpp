#include "runtime/device.hpp"

#include <stdexcept>

#include "runtime/check.hpp"

namespace kernels {
namespace {

int attribute(cudaDeviceAttr which) {
  int value = 0;
  check(cudaDeviceGetAttribute(&value, which, current_device()), "cudaDeviceGetAttribute");
  return value;
}

}  // namespace

void check(cudaError_t result, const char* call) {
  if (result != cudaSuccess) {
    cudaGetLastError();  // clears the error, which the next launch would otherwise report again
    throw std::runtime_error(std::string(call) + " failed: " + cudaGetErrorName(result) + " (" +
                             cudaGetErrorString(result) + ")");
  }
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
  return {properties.name,
          attribute(cudaDevAttrComputeCapabilityMajor) * 10 + attribute(cudaDevAttrComputeCapabilityMinor),
          attribute(cudaDevAttrIntegrated) != 0, free_bytes};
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
