#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"
#include "gpu/sample.hpp"

namespace proctor {

// Without persistence mode, eight GPUs take several seconds to answer.
inline constexpr Seconds k_query_timeout{15};

// Asks nvidia-smi about the GPUs and their processes, with two calls side by side. Any thread may call this.
// Some drivers list no GPU at all once one is lost; the GPUs in `uuids` are then asked about one by one. The
// calls are cancelled when `abort_fd` becomes readable.
GpuSample sample_gpus(const std::vector<std::string>& uuids = {}, int abort_fd = -1);

// After this many failures in a row, nvidia-smi is taken to be broken.
inline constexpr int k_most_unanswered_queries = 3;

// The GPUs that CUDA would show under this value of CUDA_VISIBLE_DEVICES, each with the token that names it
// there.
std::vector<Gpu> visible_gpus(const std::vector<Gpu>& all, std::string_view visible,
                              Diagnostics& diagnostics);

}  // namespace proctor
