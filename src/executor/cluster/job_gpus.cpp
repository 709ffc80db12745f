#include "executor/cluster/job_gpus.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/health.hpp"

namespace proctor {

HostReady ready_message(GpuProbe probe) {
  HostReady ready{.version = k_journal_version, .node = environment_value("SLURMD_NODENAME").value_or("")};
  if (probe == GpuProbe::none) {
    return ready;
  }
  Diagnostics ignored;
  const auto visible = environment_value("CUDA_VISIBLE_DEVICES");
  const auto gpus = find_usable_gpus(ignored).gpus;
  if (probe == GpuProbe::type && !gpus.empty()) {
    ready.gpu = gpus.front().name;
    ready.sm = gpus.front().sm();
  }
  // Tests get the batch system's own names, so none can be given a GPU outside the job.
  const std::string tokens = visible.value_or("");
  for (const std::string_view token : split(tokens, ',')) {
    if (!token.empty()) {
      ready.gpus.push_back({std::string(token)});
    }
  }
  for (size_t i = 0; gpus.size() == ready.gpus.size() && i < gpus.size(); ++i) {
    ready.gpus[i].uuid = gpus[i].uuid;
    ready.gpus[i].memory_mib = gpus[i].memory_mib;
  }
  return ready;
}

}  // namespace proctor
