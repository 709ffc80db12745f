#include "agent/gpu_release.hpp"

#include <algorithm>

#include "gpu/health.hpp"
#include "gpu/nvidia_smi.hpp"

namespace proctor {
namespace {

constexpr Seconds k_release_poll{0.1};
// The memory use that an idle GPU reports varies by up to this much.
constexpr long long k_memory_slack_mib = 256;

// A call that has ended early without an answer was cancelled, and says nothing about the driver.
bool shows_broken_driver(const GpuSample& sample) {
  return sample.answer == GpuSample::Answer::failed || (sample.answer == GpuSample::Answer::timed_out &&
                                                        sample.finished - sample.started >= k_query_timeout);
}

// nvidia-smi has listed these GPUs before. If it now fails or hangs every time, so will CUDA.
std::vector<GpuFault> faults_in(const GpuSample& sample, const std::vector<std::string>& uuids) {
  std::vector<GpuFault> faults = gpu_faults(sample, uuids);
  if (shows_broken_driver(sample)) {
    std::ranges::transform(uuids, std::back_inserter(faults), [&](const std::string& uuid) {
      return GpuFault{uuid, sample.error};
    });
  }
  return faults;
}

enum class Release { done, pending, hindered };

Release release_in(const GpuSample& sample, const TestRequest& request) {
  std::vector<GpuUser> users;
  bool memory_is_back = true;
  for (const GrantedGpu& gpu : request.gpus) {
    std::ranges::move(untolerated_users(sample, gpu.uuid, request.tolerated), std::back_inserter(users));
    const GpuStatus* status = sample.find(gpu.uuid);
    memory_is_back = memory_is_back && (status == nullptr || !gpu.idle_mib ||
                                        status->used_mib.value_or(0) <= *gpu.idle_mib + k_memory_slack_mib);
  }
  if (users.empty()) {
    return memory_is_back ? Release::done : Release::pending;
  }
  // The test's processes are gone, so one that still runs is a foreign process and not worth waiting for.
  const auto has_ended = [](const GpuUser& user) { return user.lineage.empty(); };
  return std::ranges::any_of(users, has_ended) ? Release::pending : Release::hindered;
}

}  // namespace

// Many tests skip themselves if they find no GPU. A process finds that out once, so one check is enough.
bool GpuRelease::suspects_gpus(const TestRequest& request, const Ending& ending) {
  const bool is_first_skip = ending.outcome == Outcome::skipped && !m_has_checked_skip;
  m_has_checked_skip = !ending.worker_ended && (m_has_checked_skip || is_first_skip);
  return went_wrong(ending.outcome) || is_first_skip || (ending.worker_ended && request.verify_gpus);
}

GpuSample GpuRelease::sample_with_retries(const std::vector<std::string>& uuids, bool may_sleep) {
  constexpr Seconds k_retry_pause{0.3};
  const Seconds deadline = m_clock.now() + 2 * k_query_timeout;
  GpuSample sample = m_sampler(uuids);
  for (int failures = 1;
       shows_broken_driver(sample) && failures < k_most_unanswered_queries && m_clock.now() < deadline;
       ++failures) {
    if (may_sleep && !m_clock.sleep(k_retry_pause)) {
      return {.answer = GpuSample::Answer::timed_out};
    }
    sample = m_sampler(uuids);
  }
  return sample;
}

GpuCheck GpuRelease::check(const TestRequest& request, const Ending& ending) {
  std::vector<std::string> uuids(request.gpus.size());
  std::ranges::transform(request.gpus, uuids.begin(), &GrantedGpu::uuid);
  std::erase(uuids, "");
  if (uuids.empty()) {
    return {};
  }
  const bool may_hold_memory = ending.worker_ended && ending.was_abrupt;
  // On a shared GPU, nobody can tell this attempt's memory from its neighbours'.
  const bool awaits_release = may_hold_memory && !request.shares_gpu;
  // This sleep takes no time, and only finds out whether the attempt is cancelled.
  if ((!suspects_gpus(request, ending) && !awaits_release) || !m_clock.sleep(Seconds(0))) {
    return {.free = !may_hold_memory};
  }
  const Seconds deadline = m_clock.now() + request.gpu_release;
  while (true) {
    // While the worker's process goes on to its next test, a sleep would take that test's output and
    // messages.
    const GpuSample sample = sample_with_retries(uuids, ending.worker_ended);
    if (auto faults = faults_in(sample, uuids); !faults.empty() || !awaits_release || !sample.has_answer()) {
      return {std::move(faults), !may_hold_memory};
    }
    const Release release = release_in(sample, request);
    if (release != Release::pending || m_clock.now() >= deadline || !m_clock.sleep(k_release_poll)) {
      return {.free = release == Release::done};
    }
  }
}

}  // namespace proctor
