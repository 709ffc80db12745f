// Wraps the CUDA runtime without including its headers, so that one compiled test serves both the GPU and the
// emulation. All work goes to the current device's default stream. A CUDA error is thrown as
// std::runtime_error.
#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

namespace kernels {

// CUDA could not allocate memory. This says nothing about the device's health.
class OutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct DeviceInfo {
  std::string name;
  int architecture;  // 90 for sm_90
  bool shares_host_memory;
  std::size_t free_bytes;  // if the memory is the host's, this includes the page cache that can be reclaimed
  std::size_t total_bytes;
};

// 12040 stands for CUDA 12.4.
struct CudaVersions {
  int driver;  // the newest CUDA that the driver supports, or 0 if there is no driver
  int toolkit;
};

bool is_emulated();

CudaVersions cuda_versions();
std::string cuda_version_text(int version);

int device_count();
int current_device();
void select_device(int device);
DeviceInfo describe_current_device();
int device_architecture();
int multiprocessor_count();

void synchronize();
bool is_idle();
// Blocks the current device's stream until `wait(argument)`, which runs on another thread, returns.
void block_stream(void (*wait)(void*), void* argument);

// Lets the current device access `peer` directly. Returns false if the hardware does not support that.
bool enable_peer_access(int peer);

// Selects a device until the end of the scope.
class DeviceScope {
 public:
  explicit DeviceScope(int device) : m_previous(current_device()) { select_device(device); }
  ~DeviceScope();
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;

 private:
  int m_previous;
};

}  // namespace kernels
