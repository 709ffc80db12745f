#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace proctor {

struct ComputeCapability {
  int major = 0;
  int minor = 0;

  // Returns 90 for 9.0, as in `sm90`.
  int sm() const { return major * 10 + minor; }
  bool operator==(const ComputeCapability&) const = default;
};

std::optional<ComputeCapability> parse_compute_capability(std::string_view text);
std::string to_string(ComputeCapability capability);

struct GpuType {
  std::string name;
  // A device is of this type if its name holds one of these as whole words. An item with a `*` is instead a
  // pattern for the whole name.
  std::vector<std::string> devices;
  std::optional<ComputeCapability> capability;
  std::string gres;
  std::vector<std::string> names;  // other names that lists use for it, such as its chip's

  bool fits(std::string_view device_name) const;
};

// Returns a type about which nothing is known but its name.
GpuType plain_gpu_type(const std::string& name);

class GpuTypes {
 public:
  // Starts with the built-in NVIDIA types.
  GpuTypes();

  // Replaces a type of the same name.
  void add(GpuType type);
  const GpuType* named(std::string_view name) const;
  // Like `named`, but also accepts spellings such as DGX_H100, H100_PCIe and A100X.
  const GpuType* resolve(std::string_view spelling) const;
  const GpuType* of_device(std::string_view device_name) const;
  std::vector<std::string> names() const;

 private:
  std::vector<GpuType> m_types;
};

}  // namespace proctor
