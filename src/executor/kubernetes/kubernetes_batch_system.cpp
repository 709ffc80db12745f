#include "executor/kubernetes/kubernetes_batch_system.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <utility>

#include "base/shell_words.hpp"
#include "process/interrupts.hpp"

namespace proctor {

KubernetesBatchSystem::KubernetesBatchSystem(ClusterSpec cluster, const std::string& token,
                                             std::shared_ptr<Remote> remote, AgentFiles agents)
    : m_cluster(std::move(cluster)),
      m_pods(m_cluster.kubernetes, new_pod_owner(token), std::move(remote), std::move(agents)),
      m_names{.system = "Kubernetes",
              .cancel_command = quote_words(m_pods.kubectl().command({"delete", "pods"}).words),
              .settings_key = "kubernetes",
              .job = "pod"},
      m_tracker(m_cluster.kubernetes, m_pods, system_clock()) {}

// A further Ctrl-C leaves the rest to the watchdog.
KubernetesBatchSystem::~KubernetesBatchSystem() {
  m_hastener = {};
  m_calls
      .add([this, interrupts = interrupt_count()] {
        if (m_tracker.remove_all([&] { return interrupt_count() > interrupts; })) {
          m_pods.note_all_gone();
        }
      })
      .wait();
}

// A pod holds its GPUs from the moment that it has a node, and waits twice for the controller before it can
// run a test. So the pods are listed more often while one is advancing.
void KubernetesBatchSystem::hasten_starting_pods(const std::stop_token& stop) {
  constexpr Seconds k_tick{0.1};
  constexpr Seconds k_shortest_pause{0.3};
  std::mutex mutex;
  std::condition_variable_any never;
  std::unique_lock lock(mutex);
  const auto refresh_if_due = [&] {
    const auto quiet = m_tracker.quiet_time_of_starting_pod();
    if (quiet && steady_now() - m_last_refresh >= std::max(*quiet / 8, k_shortest_pause)) {
      (void)m_tracker.refresh();  // the next listing reports a failure
      m_last_refresh = steady_now();
    }
  };
  while (!never.wait_for(lock, stop, k_tick, [&] { return stop.stop_requested(); })) {
    m_calls.add(refresh_if_due).wait();
  }
}

std::future<Submission> KubernetesBatchSystem::submit(JobRequest request) {
  PodShape shape = pod_shape(m_cluster, *request.stage);
  return submit(std::move(request), std::move(shape));
}

std::future<Submission> KubernetesBatchSystem::submit(JobRequest request, PodShape shape) {
  return m_calls.add([this, pod = m_pods.request_for(std::move(request), std::move(shape))] {
    return m_tracker.submit(pod);
  });
}

std::future<Result<std::vector<JobStatus>>> KubernetesBatchSystem::list() {
  return m_calls.add([this] {
    auto statuses = m_tracker.refresh();
    m_last_refresh = steady_now();
    return statuses;
  });
}

std::future<Result<>> KubernetesBatchSystem::cancel(std::vector<std::string> ids) {
  return m_calls.add([this, ids = std::move(ids)] { return m_tracker.cancel(ids); });
}

}  // namespace proctor
