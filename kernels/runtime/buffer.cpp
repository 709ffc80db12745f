#include "runtime/buffer.hpp"

#include <stdexcept>

#include "runtime/check.hpp"
#include "runtime/device.hpp"

namespace kernels {

DeviceMemory::DeviceMemory(std::size_t bytes) : m_data(nullptr, Release{current_device()}), m_bytes(bytes) {
  if (bytes > 0) {
    void* data = nullptr;
    check(cudaMalloc(&data, bytes), "cudaMalloc");
    m_data.reset(static_cast<std::byte*>(data));
    fill(std::byte{0xFF});
  }
}

void DeviceMemory::fill(std::byte value) const {
  if (m_bytes > 0) {
    const DeviceScope scope(device());
    check(cudaMemset(data(), std::to_integer<int>(value), m_bytes), "cudaMemset");
  }
}

void DeviceMemory::write(std::size_t offset, const void* from, std::size_t bytes) const {
  if (bytes > 0) {
    const DeviceScope scope(device());
    check(cudaMemcpy(data() + offset, from, bytes, cudaMemcpyHostToDevice), "cudaMemcpy to the device");
  }
}

void DeviceMemory::read(std::size_t offset, void* to, std::size_t bytes) const {
  if (bytes > 0) {
    const DeviceScope scope(device());
    check(cudaMemcpy(to, data() + offset, bytes, cudaMemcpyDeviceToHost), "cudaMemcpy from the device");
  }
}

void DeviceMemory::copy_from(const DeviceMemory& source) const {
  if (source.bytes() != m_bytes) {
    throw std::invalid_argument("a device copy needs buffers of one size");
  }
  if (m_bytes == 0) {
    return;
  }
  const DeviceScope scope(device());
  if (source.device() == device()) {
    check(cudaMemcpy(data(), source.data(), m_bytes, cudaMemcpyDeviceToDevice), "cudaMemcpy on the device");
  } else {
    check(cudaMemcpyPeer(data(), device(), source.data(), source.device(), m_bytes), "cudaMemcpyPeer");
  }
}

// Errors are ignored here. If the device is broken, the call that was waiting for it has already failed.
void DeviceMemory::Release::operator()(std::byte* data) const {
  int previous = device;
  cudaGetDevice(&previous);
  cudaSetDevice(device);
  cudaDeviceSynchronize();  // queued work may still use the memory
  cudaFree(data);
  cudaSetDevice(previous);
}

}  // namespace kernels
