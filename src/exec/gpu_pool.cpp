#include "exec/gpu_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "exec/gpu_lock.hpp"

namespace proctor {
namespace {

constexpr Seconds k_look_interval{1};

}  // namespace

GpuPool::GpuPool(Inventory inventory, const Config& config)
    : m_inventory(std::move(inventory)), m_config(config), m_states(m_inventory.gpus.size()) {
  suspect(~Devices());
}

void GpuPool::suspect(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (devices[i] && !gpus()[i].uuid.empty()) {
      m_states[i].suspect_since = steady_now();
    }
  }
}

// Called with the GPUs locked, so that a process on them is no other run's. One answer from nvidia-smi
// serves all GPUs that were under suspicion when it was given.
void GpuPool::look(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    State& state = m_states[i];
    if (!devices[i] || !state.suspect_since) {
      continue;
    }
    if (m_last_look < state.suspect_since || steady_now() - *m_last_look > k_look_interval) {
      m_users = query_gpu_users(m_config.share_gpus_with).value_or(std::vector<GpuUser>{});
      const auto used = query_used_memory();
      for (size_t other = 0; other < m_states.size(); ++other) {
        const auto mib = used.find(gpus()[other].uuid);
        if (m_states[other].suspect_since && mib != used.end()) {
          m_states[other].idle_mib = mib->second;
        }
      }
      m_last_look = steady_now();
    }
    const auto user = std::ranges::find(m_users, gpus()[i].uuid, &GpuUser::uuid);
    if (user == m_users.end()) {
      state = {.idle_mib = state.idle_mib};
    } else {
      state.occupied_since = state.occupied_since.value_or(steady_now());
      state.occupant = fmt::format("{} (pid {})", user->name, user->pid);
    }
  }
}

tl::expected<GpuPool::Claim, Refusal> GpuPool::claim(const Devices& devices) {
  Claim claim;
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (!devices[i]) {
      continue;
    }
    const Devices one = Devices().set(i);
    auto lock = try_lock_gpu(gpu_lock_path(gpus()[i]));
    if (!lock) {
      return tl::unexpected(Refusal{one, one, lock.error().message});
    }
    if (!*lock) {
      suspect(one);
      m_states[i].occupied_since.reset();
      return tl::unexpected(
          Refusal{one,
                  {},
                  fmt::format("GPU {} is held by another proctor run; it is used once that lets go",
                              gpus()[i].index)});
    }
    claim.locks.push_back(std::move(**lock));
  }
  look(devices);
  std::vector<std::string> tokens;
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (!devices[i]) {
      continue;
    }
    if (const auto since = m_states[i].occupied_since) {
      const Devices one = Devices().set(i);
      return tl::unexpected(
          Refusal{one, steady_now() - *since > m_config.gpu_release ? one : Devices(),
                  fmt::format("GPU {} is set aside while {} uses it (see share_gpus_with in {})",
                              gpus()[i].index, m_states[i].occupant, k_config_file)});
    }
    tokens.push_back(gpus()[i].token);
    claim.gpus.push_back({gpus()[i].uuid, m_states[i].idle_mib, gpu_lock_path(gpus()[i])});
  }
  claim.env = {{"CUDA_VISIBLE_DEVICES", join(tokens, ",")}, {"PROCTOR_GPUS", std::to_string(tokens.size())}};
  if (!tokens.empty()) {
    // A proctor inside the test would wait for ever on the locks that this one holds.
    claim.env[k_gpu_locks_variable] = claim.gpus.front().lock + ".inner";
    // Indices must mean what they mean to nvidia-smi; inherited ones already mean what their giver meant.
    if (!environment_value("CUDA_VISIBLE_DEVICES")) {
      claim.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    }
  }
  return claim;
}

}  // namespace proctor
