#pragma once

#include <cstddef>
#include <memory>
#include <vector>

namespace kernels {

// Memory on the device that was current at construction. All its bits start as ones, which is NaN both as a
// float and as e4m3, so an element that a kernel did not write fails every comparison. As with a pointer,
// const does not apply to the contents.
class DeviceMemory {
 public:
  explicit DeviceMemory(std::size_t bytes);

  std::byte* data() const { return m_data.get(); }
  std::size_t bytes() const { return m_bytes; }
  int device() const { return m_data.get_deleter().device; }

  void fill(std::byte value) const;
  void write(std::size_t offset, const void* from, std::size_t bytes) const;
  // Waits for the device's earlier work.
  void read(std::size_t offset, void* to, std::size_t bytes) const;
  // `source` must have the same size, and may be on any device.
  void copy_from(const DeviceMemory& source) const;

 private:
  struct Release {
    int device;
    void operator()(std::byte* data) const;
  };

  std::unique_ptr<std::byte, Release> m_data;
  std::size_t m_bytes;
};

template <class T>
class Buffer {
 public:
  explicit Buffer(std::size_t size) : m_memory(size * sizeof(T)) {}
  explicit Buffer(const std::vector<T>& values) : Buffer(values.size()) {
    m_memory.write(0, values.data(), m_memory.bytes());
  }

  T* data() const { return reinterpret_cast<T*>(m_memory.data()); }
  std::size_t size() const { return m_memory.bytes() / sizeof(T); }
  const DeviceMemory& memory() const { return m_memory; }

  std::vector<T> download() const { return download(0, size()); }
  std::vector<T> download(std::size_t first, std::size_t count) const {
    std::vector<T> values(count);
    m_memory.read(first * sizeof(T), values.data(), count * sizeof(T));
    return values;
  }

 private:
  DeviceMemory m_memory;
};

}  // namespace kernels
