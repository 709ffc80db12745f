#include "executor/local/gpu_pool.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/lock.hpp"

namespace proctor {
namespace {

constexpr Seconds k_verify_interval{0.5};
constexpr Seconds k_reservation_life{0.5};

}  // namespace

GpuPool::GpuPool(std::vector<Gpu> gpus, const BranchPolicy& policy, const Clock& clock)
    : m_gpus(std::move(gpus)), m_policy(policy), m_clock(clock), m_states(m_gpus.size()) {
  mark_unverified(~Devices());
}

void GpuPool::mark_unverified(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (devices[i] && !gpus()[i].uuid.empty()) {
      m_states[i].unverified_since = m_clock.now();
    }
  }
}

void GpuPool::mark_free(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    m_states[i].seen_free = devices[i] ? m_clock.now() : m_states[i].seen_free;
  }
}

void GpuPool::drop_stale_reservation() {
  if (m_clock.now() - m_reservation_renewed > k_reservation_life) {
    m_reservations.clear();
    m_reserved.reset();
  }
}

// Reserves GPUs that another run holds, so that this run gets them next. It reserves all of them or none, and
// for one claim at a time, so that two runs cannot wait for each other.
void GpuPool::reserve(const Devices& devices) {
  drop_stale_reservation();
  const bool has_none = m_reserved.none();
  for (size_t i = 0; has_none && i < m_states.size(); ++i) {
    auto reservation = devices[i] ? try_reserve_gpu(gpu_lock_path(gpus()[i])) : Descriptor();
    if (!reservation) {
      m_reservations.clear();
      return;
    }
    m_reservations.push_back(std::move(*reservation));
  }
  if (has_none || m_reserved == devices) {
    m_reserved = devices;
    m_reservation_renewed = m_clock.now();
  }
}

// If the query fails, the previous answer is kept.
void GpuPool::query_driver() {
  if (m_unanswered >= k_most_unanswered_queries) {
    return;
  }
  auto users = query_gpu_users(m_policy.share_gpus_with);
  m_unanswered = users ? 0 : m_unanswered + 1;
  if (users) {
    m_users = std::move(*users);
    const auto used = query_used_memory();
    for (size_t i = 0; i < m_states.size(); ++i) {
      if (const auto mib = used.find(gpus()[i].uuid); m_states[i].unverified_since && mib != used.end()) {
        m_states[i].idle_mib = mib->second;
      }
    }
  }
  m_last_query = m_clock.now();
}

// The GPUs are locked when this is called, so a process on them cannot belong to another run. One answer from
// nvidia-smi serves every GPU that was unverified when the answer was given.
void GpuPool::verify(const Devices& devices) {
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (devices[i] && !m_states[i].unverified_since &&
        m_clock.now() - m_states[i].seen_free > k_verify_interval) {
      mark_unverified(Devices().set(i));
    }
  }
  for (size_t i = 0; i < m_states.size(); ++i) {
    State& state = m_states[i];
    if (!devices[i] || !state.unverified_since) {
      continue;
    }
    if (m_last_query < state.unverified_since || m_clock.now() - *m_last_query > k_verify_interval) {
      query_driver();
    }
    const auto user = std::ranges::find(m_users, gpus()[i].uuid, &GpuUser::uuid);
    if (user == m_users.end()) {
      state = {.seen_free = m_clock.now(), .idle_mib = state.idle_mib};
    } else {
      state.occupied_since = state.occupied_since.value_or(m_clock.now());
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
    auto lock = try_lock_gpu(gpu_lock_path(gpus()[i]), m_reserved[i]);
    if (!lock) {
      return tl::unexpected(Refusal{Refusal::Kind::devices_busy, lock.error().message, one, one});
    }
    if (!*lock) {
      reserve(devices);
      mark_unverified(one);
      m_states[i].occupied_since.reset();
      return tl::unexpected(Refusal{
          Refusal::Kind::devices_busy,
          fmt::format("GPU {} is held by another proctor run; it is used once that lets go", gpus()[i].index),
          one});
    }
    claim.locks.push_back(std::move(**lock));
  }
  if ((m_reserved & ~devices).none()) {
    m_reservations.clear();
    m_reserved.reset();
  }
  verify(devices);
  std::vector<std::string> tokens;
  for (size_t i = 0; i < m_states.size(); ++i) {
    if (!devices[i]) {
      continue;
    }
    if (const auto since = m_states[i].occupied_since) {
      const Devices one = Devices().set(i);
      return tl::unexpected(
          Refusal{Refusal::Kind::devices_busy,
                  fmt::format("GPU {} is set aside while {} uses it (see share_gpus_with in {})",
                              gpus()[i].index, m_states[i].occupant, k_config_file),
                  one, m_clock.now() - *since > m_policy.gpu_release ? one : Devices()});
    }
    tokens.push_back(gpus()[i].token);
    claim.gpus.push_back({gpus()[i].uuid, m_states[i].idle_mib, gpu_lock_path(gpus()[i])});
  }
  claim.env = {{"CUDA_VISIBLE_DEVICES", join(tokens, ",")}, {"PROCTOR_GPUS", std::to_string(tokens.size())}};
  if (!tokens.empty()) {
    // A proctor inside the test would wait for ever on the locks that this one holds.
    claim.env[k_gpu_locks_variable] = claim.gpus.front().lock + ".inner";
    // CUDA must number the GPUs as nvidia-smi does. Inherited indices keep the order that was inherited with
    // them.
    if (!environment_value("CUDA_VISIBLE_DEVICES")) {
      claim.env["CUDA_DEVICE_ORDER"] = "PCI_BUS_ID";
    }
  }
  return claim;
}

}  // namespace proctor
