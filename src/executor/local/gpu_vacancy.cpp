#include "executor/local/gpu_vacancy.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/wildcard.hpp"
#include "gpu/health.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

constexpr Seconds k_sample_life{0.5};
// For this long after a test, memory without a running process is taken to be on its way back.
constexpr Seconds k_usual_release{5};
constexpr double k_waiting_share = 0.02;

}  // namespace

void GpuVacancy::note_use(Seconds now) {
  m_last_use = now;
  m_occupied_since.reset();
}

bool GpuVacancy::waits_for_newer(const GpuSample& sample, Seconds now) {
  if (m_wait_began && sample.started < *m_wait_began) {
    return now - *m_wait_began < k_longest_wait;
  }
  const Seconds allowance =
      std::min(k_longest_wait, m_allowance + (now - m_wait_began.value_or(now)) * k_waiting_share);
  const Seconds cost = sample.finished - sample.started;
  if (cost > allowance) {
    return false;
  }
  m_allowance = allowance - cost;
  m_wait_began = now;
  return true;
}

GpuVacancy::Finding GpuVacancy::find(const GpuSample& sample, bool may_ask, Seconds now) {
  using enum Finding::Kind;
  const bool is_after_use = !m_last_use || sample.started >= *m_last_use;
  const bool is_fresh = is_after_use && now - sample.finished <= k_sample_life;
  const auto users = untolerated_users(sample, m_uuid, m_policy.share_gpus_with);
  const auto running = std::ranges::find_if(users, is_running, &GpuUser::pid);
  const auto unlisted = any_wildcard_matches(m_policy.share_gpus_with, k_unlisted_user)
                            ? std::nullopt
                            : unlisted_memory(sample, m_uuid);
  // Of a sample that overlaps a test, only the processes that have outlived the test count.
  if (running != users.end() || (is_after_use && (!users.empty() || unlisted))) {
    m_occupied_since = m_occupied_since.value_or(now);
    const bool is_releasing = running == users.end() && m_last_use &&
                              now - *m_last_use < std::min(k_usual_release, m_policy.gpu_release);
    const auto user = running != users.end() ? running : users.begin();
    return {is_releasing ? undecided : occupied,
            users.empty() ? fmt::format("an unlisted process with {} MiB", *unlisted)
                          : fmt::format("{} (pid {})", user->name, user->pid),
            now - *m_occupied_since > m_policy.gpu_release,
            now - sample.finished > k_sample_life / (is_releasing ? 5 : 1) ? std::optional(sample.finished)
                                                                           : std::nullopt};
  }
  m_occupied_since.reset();
  if (may_ask && m_is_in_doubt && !is_after_use) {
    return {.kind = undecided, .wanted_sample = m_last_use};
  }
  if (may_ask && !is_fresh && waits_for_newer(sample, now)) {
    return {.kind = undecided, .wanted_sample = m_wait_began};
  }
  m_is_in_doubt = false;
  if (const GpuStatus* status = sample.find(m_uuid); status != nullptr && is_after_use) {
    m_idle_mib = status->used_mib;
  }
  return {};
}

}  // namespace proctor
