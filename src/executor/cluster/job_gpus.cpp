#include "executor/cluster/job_gpus.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/health.hpp"

namespace proctor {

JobGpus::JobGpus(GpuProbe probe)
    : m_ready{.version = k_journal_version, .node = environment_value("SLURMD_NODENAME").value_or("")} {
  if (probe == GpuProbe::none) {
    return;
  }
  Diagnostics ignored;
  const UsableGpus usable = find_usable_gpus(ignored);
  m_ready.gpu_fault = usable.faults;
  if (probe == GpuProbe::type && !usable.gpus.empty()) {
    m_ready.gpu = usable.gpus.front().name;
    m_ready.sm = usable.gpus.front().sm();
  }
  // Tests get the batch system's own names, so none can be given a GPU outside the job.
  const std::string tokens = environment_value("CUDA_VISIBLE_DEVICES").value_or("");
  for (const std::string_view token : split(tokens, ',')) {
    if (!token.empty()) {
      m_ready.gpus.push_back({std::string(token)});
    }
  }
  if (!usable.gpus.empty() && usable.gpus.size() == m_ready.gpus.size()) {
    for (size_t i = 0; i < usable.gpus.size(); ++i) {
      m_ready.gpus[i].uuid = usable.gpus[i].uuid;
      m_ready.gpus[i].memory_mib = usable.gpus[i].memory_mib;
    }
    m_monitor.emplace(uuids_of(usable.gpus), usable.sample);
  }
}

void JobGpus::begin_attempt(int agent, const TestRequest& request) {
  if (m_monitor) {
    std::vector<std::string> uuids(request.gpus.size());
    std::ranges::transform(request.gpus, uuids.begin(), &GrantedGpu::uuid);
    m_monitor->begin_attempt(agent, uuids, !request.shares_gpu);
  }
}

void JobGpus::end_attempt(int agent, Attempt& attempt) {
  if (m_monitor) {
    const MemoryUse use = m_monitor->end_attempt(agent);
    attempt.peak_memory_mib = use.peak_mib;
    attempt.gpus_used = use.gpus_used;
  }
}

}  // namespace proctor
