#include "agent/gpu_release.hpp"

#include <algorithm>

namespace proctor {
namespace {

constexpr Seconds k_release_poll{0.1};
// The memory use that an idle GPU reports varies by up to this much.
constexpr long long k_memory_slack_mib = 256;

}  // namespace

bool GpuRelease::wait(const TestRequest& request, bool check_memory) {
  if (m_unanswered >= k_most_unanswered_queries ||
      std::ranges::all_of(request.gpus, &std::string::empty, &GrantedGpu::uuid)) {
    return true;
  }
  const Seconds deadline = m_clock.now() + request.gpu_release;
  // The first sleep takes no time, and only finds out whether the wait is already cancelled.
  for (Seconds pause{}; m_clock.sleep(pause); pause = k_release_poll) {
    auto users = m_queries.users(request.tolerated);
    m_unanswered = users ? 0 : m_unanswered + 1;
    if (m_unanswered >= k_most_unanswered_queries) {
      break;
    }
    if (!users) {
      continue;
    }
    std::erase_if(*users, [&](const GpuUser& user) {
      return std::ranges::find(request.gpus, user.uuid, &GrantedGpu::uuid) == request.gpus.end();
    });
    if (users->empty() && (!check_memory || memory_is_back(request))) {
      return true;
    }
    // The test's processes are gone, so one that still runs is a foreign process and not worth waiting for.
    const bool only_foreign =
        !users->empty() && std::ranges::all_of(*users, m_queries.is_running, &GpuUser::pid);
    if (only_foreign || m_clock.now() >= deadline) {
      break;
    }
  }
  return false;
}

bool GpuRelease::memory_is_back(const TestRequest& request) const {
  const auto used = m_queries.used_memory();
  return std::ranges::all_of(request.gpus, [&](const GrantedGpu& gpu) {
    const auto now = used.find(gpu.uuid);
    return !gpu.idle_mib || now == used.end() || now->second <= *gpu.idle_mib + k_memory_slack_mib;
  });
}

}  // namespace proctor
