#include "gpu/memory_meter.hpp"

#include <algorithm>

namespace proctor {

void GpuMemoryMeter::begin(int agent, const std::vector<std::string>& uuids, bool is_alone, Seconds now) {
  Measured& attempt = m_attempts[agent] = {.began = now, .is_alone = is_alone};
  for (const std::string& uuid : uuids) {
    attempt.peak_mib[uuid] = 0;
  }
}

// In a container, nvidia-smi lists no process, or gives ids that mean nothing there. The rise of the GPU's
// memory then counts, unless something else may have caused it.
long long GpuMemoryMeter::held_by(int agent, bool is_alone, const std::string& uuid,
                                  const GpuSample& sample) const {
  constexpr long long k_noise_mib = 64;
  std::optional<long long> own;
  for (const GpuUser& user : sample.users) {
    if (user.uuid != uuid || user.lineage.empty()) {
      continue;
    }
    if (std::ranges::count(user.lineage, agent) == 0) {
      is_alone = false;
    } else if (user.used_mib) {
      own = own.value_or(0) + *user.used_mib;
    }
  }
  const GpuStatus* status = sample.find(uuid);
  if (own || !is_alone || status == nullptr || !status->used_mib) {
    return own.value_or(0);
  }
  const long long rise = *status->used_mib - m_idle_mib.at(uuid);
  return rise > k_noise_mib ? rise : 0;
}

void GpuMemoryMeter::observe(const GpuSample& sample) {
  for (const GpuStatus& status : sample.gpus) {
    if (status.used_mib) {
      long long& idle = m_idle_mib.try_emplace(status.gpu.uuid, *status.used_mib).first->second;
      idle = std::min(idle, *status.used_mib);
    }
  }
  for (auto& [agent, attempt] : m_attempts) {
    if (sample.started < attempt.began) {
      continue;  // it may show the attempt before this one
    }
    for (auto& [uuid, peak] : attempt.peak_mib) {
      peak = std::max(peak, held_by(agent, attempt.is_alone, uuid, sample));
    }
  }
}

MemoryUse GpuMemoryMeter::end(int agent) {
  MemoryUse use;
  if (const auto attempt = m_attempts.extract(agent)) {
    for (const auto& [uuid, peak] : attempt.mapped().peak_mib) {
      if (peak > 0) {
        use = {std::max(peak, use.peak_mib.value_or(0)), use.gpus_used.value_or(0) + 1};
      }
    }
  }
  return use;
}

std::optional<Seconds> GpuMemoryMeter::latest_begin() const {
  std::optional<Seconds> latest;
  for (const auto& [agent, attempt] : m_attempts) {
    latest = std::max(attempt.began, latest.value_or(attempt.began));
  }
  return latest;
}

}  // namespace proctor
