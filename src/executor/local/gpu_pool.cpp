#include "executor/local/gpu_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/lock.hpp"

namespace proctor {
namespace {

constexpr Seconds k_look_interval{0.5};
constexpr Seconds k_place_kept{0.5};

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

void GpuPool::vouch(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    m_states[i].vouched = devices[i] ? steady_now() : m_states[i].vouched;
  }
}

void GpuPool::expire() {
  if (steady_now() - m_place_renewed > k_place_kept) {
    m_places.clear();
    m_lined_up.reset();
  }
}

// For all of the GPUs or none, and for one claim at a time, so that two runs cannot wait for each other.
void GpuPool::line_up(const Devices& devices) {
  expire();
  const bool has_none = m_lined_up.none();
  for (size_t i = 0; has_none && i < m_states.size(); ++i) {
    auto place = devices[i] ? try_line_up(gpu_lock_path(gpus()[i])) : Descriptor();
    if (!place) {
      m_places.clear();
      return;
    }
    m_places.push_back(std::move(*place));
  }
  if (has_none || m_lined_up == devices) {
    m_lined_up = devices;
    m_place_renewed = steady_now();
  }
}

// A query that fails leaves the last answer standing.
void GpuPool::ask() {
  if (m_unanswered >= k_most_unanswered_queries) {
    return;
  }
  auto users = query_gpu_users(m_config.share_gpus_with);
  m_unanswered = users ? 0 : m_unanswered + 1;
  if (users) {
    m_users = std::move(*users);
    const auto used = query_used_memory();
    for (size_t i = 0; i < m_states.size(); ++i) {
      if (const auto mib = used.find(gpus()[i].uuid); m_states[i].suspect_since && mib != used.end()) {
        m_states[i].idle_mib = mib->second;
      }
    }
  }
  m_last_look = steady_now();
}

// Called with the GPUs locked, so that a process on them is no other run's. One answer from nvidia-smi
// serves all GPUs that were under suspicion when it was given.
void GpuPool::look(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (devices[i] && !m_states[i].suspect_since && steady_now() - m_states[i].vouched > k_look_interval) {
      suspect(Devices().set(i));
    }
  }
  for (size_t i = 0; i < m_states.size(); ++i) {
    State& state = m_states[i];
    if (!devices[i] || !state.suspect_since) {
      continue;
    }
    if (m_last_look < state.suspect_since || steady_now() - *m_last_look > k_look_interval) {
      ask();
    }
    const auto user = std::ranges::find(m_users, gpus()[i].uuid, &GpuUser::uuid);
    if (user == m_users.end()) {
      state = {.vouched = steady_now(), .idle_mib = state.idle_mib};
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
    auto lock = try_lock_gpu(gpu_lock_path(gpus()[i]), m_lined_up[i]);
    if (!lock) {
      return tl::unexpected(Refusal{one, one, lock.error().message});
    }
    if (!*lock) {
      line_up(devices);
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
  if ((m_lined_up & ~devices).none()) {
    m_places.clear();
    m_lined_up.reset();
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
