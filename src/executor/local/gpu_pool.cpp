#include "executor/local/gpu_pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "gpu/health.hpp"
#include "gpu/orphans.hpp"
#include "plan/hardware.hpp"

namespace proctor {
namespace {

constexpr Seconds k_reservation_life{0.5};
constexpr Seconds k_upkeep_interval{1};
constexpr const char* k_visible_variable = "CUDA_VISIBLE_DEVICES";
constexpr const char* k_order_variable = "CUDA_DEVICE_ORDER";

std::vector<size_t> positions_in(const Devices& devices, size_t count) {
  std::vector<size_t> positions;
  for (size_t i = 0; i < count; ++i) {
    if (devices[i]) {
      positions.push_back(i);
    }
  }
  return positions;
}

Refusal refusal_of(size_t device, std::string reason, bool is_lasting = false) {
  const Devices one = Devices().set(device);
  return {Refusal::Kind::devices_busy, std::move(reason), one, is_lasting ? one : Devices()};
}

bool is_index(std::string_view token) {
  return parse_integer(token).has_value();
}

}  // namespace

void GpuPool::Claim::enforce_order(Environment& variables) const {
  if (const auto tokens = variables.find(k_visible_variable);
      !gpus.empty() && tokens != variables.end() &&
      std::ranges::any_of(split(tokens->second, ','), is_index)) {
    variables[k_order_variable] = env.at(k_order_variable);
  }
}

GpuPool::GpuPool(const Inventory& inventory, const Config& config)
    : m_gpus(inventory.gpus),
      m_config(config),
      m_sample(inventory.sample),
      m_first_offline(m_sample ? first_offline_index(*m_sample) : std::nullopt),
      m_monitor(uuids_of(m_gpus), m_sample) {
  for (const Gpu& gpu : m_gpus) {
    m_devices.push_back({GpuVacancy(gpu.uuid, config.policy)});
  }
}

bool GpuPool::answers_quickly() const {
  constexpr Seconds k_quick{0.3};
  return m_sample && m_tool_answers && m_sample->finished - m_sample->started < k_quick;
}

void GpuPool::retire(const GpuFault& fault) {
  for (size_t i = 0; i < m_gpus.size(); ++i) {
    if (m_gpus[i].uuid == fault.uuid && m_devices[i].fault.empty()) {
      m_devices[i].fault = fault.reason;
      m_updates.emplace_back(DevicesRetired{.devices = Devices().set(i), .reason = fault.reason});
      if (fault.is_offline) {
        m_first_offline = std::min(m_gpus[i].index, m_first_offline.value_or(m_gpus[i].index));
      }
    }
  }
}

void GpuPool::take_sample() {
  auto sample = m_monitor.take_sample();
  if (!sample) {
    return;
  }
  m_tool_answers = sample->has_answer();
  if (!m_tool_answers) {
    return;
  }
  m_sample = std::move(sample);
  for (const GpuFault& fault : gpu_faults(*m_sample, uuids_of(m_gpus))) {
    retire(fault);
  }
  if (const auto offline = first_offline_index(*m_sample)) {
    m_first_offline = std::min(*offline, m_first_offline.value_or(*offline));
  }
}

void GpuPool::end_orphans() {
  m_orphans_sought = steady_now();
  if (const auto ended = proctor::end_orphans(); !ended.empty()) {
    m_updates.emplace_back(
        ExecutorNotice{"ended what a killed run had left running: " + join_some(ended, 4)});
    for (Device& device : m_devices) {
      device.vacancy.note_use(steady_now());
      device.vacancy.note_doubt();
    }
  }
}

void GpuPool::maintain() {
  if (m_devices.empty()) {
    return;
  }
  take_sample();
  const Seconds now = steady_now();
  if (now - m_reservation_renewed > k_reservation_life) {
    drop_reservation();
  }
  if (now - m_files_restored > k_upkeep_interval) {
    m_files_restored = now;
    for (Device& device : m_devices) {
      if (device.lock) {
        device.lock->restore_files();
      }
    }
  }
}

void GpuPool::drop_reservation() {
  m_reservations.clear();
  m_reserved.reset();
}

// Reserves GPUs that another run holds, so that this run gets them next. It reserves all of them or none, and
// for one claim at a time, so that two runs cannot wait for each other.
void GpuPool::reserve(const Devices& devices) {
  const bool has_none = m_reserved.none();
  for (size_t i = 0; has_none && i < m_devices.size(); ++i) {
    auto reservation = devices[i] ? try_reserve_gpu(gpu_lock_path(m_gpus[i])) : Descriptor();
    if (!reservation) {
      m_reservations.clear();
      return;
    }
    m_reservations.push_back(std::move(*reservation));
  }
  if (has_none || m_reserved == devices) {
    m_reserved = devices;
    m_reservation_renewed = steady_now();
  }
}

bool GpuPool::is_misnumbered(size_t device) const {
  return m_first_offline && m_gpus[device].index > *m_first_offline && !m_gpus[device].uuid.empty();
}

std::optional<Refusal> GpuPool::refuse_unusable(size_t device) const {
  if (!m_devices[device].fault.empty()) {
    return refusal_of(device, "");  // the scheduler is about to get the update that retires it
  }
  if (m_config.project.gpu_ids == GpuIds::index && is_misnumbered(device)) {
    return refusal_of(device,
                      fmt::format("the GPUs after GPU {} are not used, because CUDA may number them "
                                  "differently without it, and 'gpu_ids' is 'index'",
                                  *m_first_offline),
                      true);
  }
  return std::nullopt;
}

std::optional<Refusal> GpuPool::lock(size_t device, const Devices& wanted) {
  constexpr Seconds k_longest_spawn{0.1};
  Device& state = m_devices[device];
  auto lock = GpuLock::try_lock(m_gpus[device], m_reserved[device]);
  if (!lock) {
    return refusal_of(device, lock.error().message, true);
  }
  const Seconds now = steady_now();
  // A process that another thread is just starting holds a copy of the lock that this run has given back.
  if (!*lock && state.unlocked_at && now - *state.unlocked_at < k_longest_spawn) {
    return refusal_of(device, "");
  }
  // The other run may have been killed meanwhile.
  if (*lock ? state.was_held_elsewhere : now - m_orphans_sought > k_upkeep_interval) {
    end_orphans();
  }
  if (std::exchange(state.was_held_elsewhere, !*lock) || !*lock) {
    state.vacancy.note_use(now);
  }
  if (!*lock) {
    reserve(wanted);
    return refusal_of(device,
                      fmt::format("GPU {} is held by another proctor run; it is used once that lets go",
                                  m_gpus[device].index));
  }
  state.lock = std::move(*lock);
  return std::nullopt;
}

// Every device is looked at, so that one sample serves them all.
std::optional<Refusal> GpuPool::refuse_occupied(const std::vector<size_t>& devices) {
  using enum GpuVacancy::Finding::Kind;
  std::optional<Refusal> refusal;
  for (const size_t i : devices) {
    // Beside this run's own tests, a foreign process cannot be told apart for certain.
    if (!m_sample || m_gpus[i].uuid.empty() || m_devices[i].claims > 0) {
      continue;
    }
    const auto found = m_devices[i].vacancy.find(*m_sample, m_tool_answers, steady_now());
    if (found.wanted_sample) {
      m_monitor.request_sample(*found.wanted_sample);
    }
    if (found.kind == occupied && (!refusal || refusal->unusable.none())) {
      refusal = refusal_of(i,
                           fmt::format("GPU {} is set aside while {} uses it (see share_gpus_with in {})",
                                       m_gpus[i].index, found.occupant, k_config_file),
                           found.is_lasting);
    } else if (found.kind == undecided && !refusal) {
      refusal = refusal_of(i, "");
    }
  }
  return refusal;
}

void GpuPool::unlock_unclaimed(const std::vector<size_t>& devices) {
  for (const size_t i : devices) {
    if (Device& device = m_devices[i]; device.lock && device.claims == 0) {
      device.lock.reset();
      device.unlocked_at = steady_now();
    }
  }
}

tl::expected<GpuPool::Claim, Refusal> GpuPool::claim(const Devices& devices, bool is_shared) {
  const auto positions = positions_in(devices, m_devices.size());
  maintain();
  std::optional<Refusal> refusal;
  for (auto i = positions.begin(); !refusal && i != positions.end(); ++i) {
    const Device& device = m_devices[*i];
    refusal = refuse_unusable(*i);
    if (!refusal && device.claims == 0) {
      refusal = lock(*i, devices);
    } else if (!refusal &&
               (!is_shared || !device.is_shared || (!m_reserved[*i] && device.lock->is_reserved()))) {
      refusal = refusal_of(*i, "");  // further sharers would keep another run waiting for ever
    }
  }
  if (!refusal) {
    refusal = refuse_occupied(positions);
    if (refusal && refusal->reason.empty() && m_reserved == devices) {
      m_reservation_renewed = steady_now();
    }
  }
  if (refusal) {
    unlock_unclaimed(positions);
    return tl::unexpected(std::move(*refusal));
  }
  if ((m_reserved & ~devices).none()) {
    drop_reservation();
  }
  return grant(positions, is_shared);
}

std::string GpuPool::token_of(size_t device) const {
  const Gpu& gpu = m_gpus[device];
  if (m_config.project.gpu_ids == GpuIds::index && !is_mig_instance(gpu)) {
    return std::to_string(gpu.index);
  }
  return is_misnumbered(device) ? gpu.uuid : gpu.token;
}

GpuPool::Claim GpuPool::grant(const std::vector<size_t>& devices, bool is_shared) {
  Claim claim;
  std::vector<std::string> tokens;
  for (const size_t i : devices) {
    ++m_devices[i].claims;
    m_devices[i].is_shared = is_shared;
    tokens.push_back(token_of(i));
    claim.gpus.push_back({m_gpus[i].uuid, m_devices[i].vacancy.idle_mib(), gpu_lock_path(m_gpus[i])});
  }
  // Libraries that parse the list expect either indices or UUIDs.
  if (!std::ranges::all_of(tokens, is_index)) {
    for (size_t i = 0; i < tokens.size(); ++i) {
      tokens[i] = is_index(tokens[i]) && !claim.gpus[i].uuid.empty() ? claim.gpus[i].uuid : tokens[i];
    }
  }
  claim.env = {{k_visible_variable, join(tokens, ",")}, {"PROCTOR_GPUS", std::to_string(tokens.size())}};
  if (!tokens.empty()) {
    // A proctor inside the test would wait for ever on the locks that this one holds.
    claim.env[k_gpu_locks_variable] = claim.gpus.front().lock + ".inner";
    claim.env[k_order_variable] = "PCI_BUS_ID";
  }
  return claim;
}

void GpuPool::release(const Devices& devices) {
  const auto positions = positions_in(devices, m_devices.size());
  for (const size_t i : positions) {
    --m_devices[i].claims;
    m_devices[i].vacancy.note_use(steady_now());
  }
  unlock_unclaimed(positions);
}

void GpuPool::doubt(const Devices& devices) {
  for (const size_t i : positions_in(devices, m_devices.size())) {
    m_devices[i].vacancy.note_doubt();
  }
}

}  // namespace proctor
