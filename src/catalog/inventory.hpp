#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "catalog/gpu_types.hpp"
#include "catalog/source.hpp"

namespace proctor {

inline constexpr size_t k_max_gpus = 256;

struct Gpu {
  int index = 0;
  std::string name;
  std::string uuid;   // empty for a GPU from an inventory file
  std::string token;  // how CUDA_VISIBLE_DEVICES names this GPU
  std::optional<ComputeCapability> capability;
  std::optional<long long> memory_mib;

  std::optional<int> sm() const { return capability ? std::optional(capability->sm()) : std::nullopt; }
};

struct GpuSample;

// The GPUs that a run may give to its tests.
struct Inventory {
  std::vector<Gpu> gpus;
  bool declared = false;
  std::string probe_error;  // why these may not be all of the machine's GPUs
  // All that nvidia-smi said when it found them, so that the first test need not wait for it again.
  std::shared_ptr<const GpuSample> sample;
};

Inventory parse_inventory(const Source& source, Diagnostics& diagnostics);

// Returns text such as "4 x NVIDIA H100, 1 x NVIDIA A10", or "no GPU".
std::string describe(const std::vector<Gpu>& gpus);

}  // namespace proctor
