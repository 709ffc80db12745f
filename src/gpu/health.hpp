#pragma once

// What a sample says about whether a GPU can be given to a test.

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"
#include "gpu/sample.hpp"

namespace proctor {

// The faults of those GPUs, which an earlier sample has listed. There are none if nvidia-smi gave no answer.
// An empty UUID is ignored.
std::vector<GpuFault> gpu_faults(const GpuSample& sample, const std::vector<std::string>& uuids);

// CUDA does not count a GPU that is offline, so from its index on, CUDA's numbers may differ from
// nvidia-smi's. Returns the lowest such index that the sample shows.
std::optional<int> first_offline_index(const GpuSample& sample);

// In `share_gpus_with`, this name stands for memory that belongs to no listed process.
inline constexpr const char* k_unlisted_user = "unlisted";

// The processes on the GPU whose names match none of the patterns.
std::vector<GpuUser> untolerated_users(const GpuSample& sample, std::string_view uuid,
                                       const std::vector<std::string>& tolerated);
// The memory in use that no listed process explains, if it is more than a driver and a display need.
std::optional<long long> unlisted_memory(const GpuSample& sample, std::string_view uuid);

struct UsableGpus {
  std::vector<Gpu> gpus;  // those that are visible and healthy
  // Names each visible GPU that is lost or has a fault, and is left out for that. Empty if there is none.
  std::string faults;
  std::string error;  // how nvidia-smi failed otherwise, or that it is missing
  std::shared_ptr<const GpuSample> sample;

  bool tool_missing() const { return sample->answer == GpuSample::Answer::no_tool; }
};

// `visible` is the value of CUDA_VISIBLE_DEVICES, if it is set.
UsableGpus usable_gpus(GpuSample sample, const std::optional<std::string>& visible, Diagnostics& diagnostics);
// Asks nvidia-smi for the GPUs that this process may use, and for their health.
UsableGpus find_usable_gpus(Diagnostics& diagnostics);

}  // namespace proctor
