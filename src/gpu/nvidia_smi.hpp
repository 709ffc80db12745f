#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/result.hpp"
#include "catalog/inventory.hpp"

namespace proctor {

// Parses the output of --query-gpu=index,uuid,name,memory.total[,compute_cap]. Other lines are ignored.
std::vector<Gpu> parse_gpu_rows(std::string_view output);

// The GPUs that CUDA would show under this value of CUDA_VISIBLE_DEVICES, each with the token that names it
// there.
std::vector<Gpu> visible_gpus(const std::vector<Gpu>& all, std::string_view visible,
                              Diagnostics& diagnostics);

// A machine whose nvidia-smi is missing, fails or hangs has no GPUs; `error` then says which it was.
struct Probe {
  std::vector<Gpu> gpus;
  std::string error;
  bool tool_missing = false;
};
Probe probe_gpus();

// After this many failures in a row, nvidia-smi is no longer asked who uses the GPUs.
inline constexpr int k_most_unanswered_queries = 3;

struct GpuUser {
  std::string uuid;
  int pid = 0;
  std::string name;
};
// Parses the output of --query-compute-apps=gpu_uuid,pid,process_name.
std::vector<GpuUser> parse_user_rows(std::string_view output);

// Lists the compute processes, except those whose names match `tolerated`. Returns nothing if nvidia-smi
// fails.
std::optional<std::vector<GpuUser>> query_gpu_users(const std::vector<std::string>& tolerated,
                                                    int abort_fd = -1);
// Returns the used memory in MiB by UUID, for the GPUs that report it.
std::map<std::string, long long> query_used_memory(int abort_fd = -1);

}  // namespace proctor
