#include "executor/kubernetes/kubectl_pods.hpp"

#include <utility>

#include "base/encoding.hpp"
#include "base/text.hpp"

namespace proctor {

KubectlPods::KubectlPods(const KubernetesConfig& config, PodOwner owner, std::shared_ptr<Remote> remote,
                         AgentFiles agents)
    : m_kubectl(config),
      m_lease(config.lease),
      m_owner(std::move(owner)),
      m_remote(std::move(remote)),
      m_agents(std::move(agents)),
      m_abort(make_pipe().value_or(Pipe{})) {}

KubectlPods::~KubectlPods() {
  m_abort.write.reset();
}

PodRequest KubectlPods::request_for(JobRequest job, PodShape shape) const {
  job = m_remote->on_host(std::move(job), paths(), m_lease);
  std::erase_if(job.excluded_nodes,
                [&](const std::string& node) { return job.avoided_nodes.contains(node); });
  return {m_owner,     job.name,  job.title,         std::move(shape),   m_remote->workspace(),
          job.command, job.limit, job.high_priority, job.excluded_nodes, job.avoided_nodes};
}

void KubectlPods::remove_forgotten_pods() {
  const auto pods =
      run_kubectl(m_kubectl.command({"get", "pods", label_selector(k_manager_label, "proctor"),
                                     "--field-selector=status.phase!=Running", "--output=json"}))
          .and_then(parse_pods);
  std::vector<std::string> forgotten;
  for (const PodState& pod : pods.value_or(std::vector<PodState>{})) {
    if (is_forgotten(pod, wall_now())) {
      forgotten.push_back(pod.name);
    }
  }
  if (!forgotten.empty()) {
    (void)remove(forgotten, Deletion::confirmed);  // the next run tries again
  }
}

void KubectlPods::note_all_gone() {
  if (m_watchdog) {
    m_watchdog->dismiss();
    m_watchdog.reset();
    remove_forgotten_pods();
  }
}

Result<> KubectlPods::create(const std::string& manifest) {
  if (!m_watchdog) {
    auto started = PodWatchdog::start(m_kubectl, m_owner.controller);
    if (!started) {
      return fail(started.error());
    }
    m_watchdog = std::move(*started);
  }
  return run_kubectl(m_kubectl.command({"create", "--filename=-"}), manifest).map([](const std::string&) {});
}

Result<std::vector<PodState>> KubectlPods::list() {
  return run_kubectl(
             m_kubectl.command({"get", "pods", label_selector(k_run_label, m_owner.run), "--output=json"}))
      .and_then(parse_pods);
}

Result<> KubectlPods::remove(const std::vector<std::string>& pods, Deletion how) {
  return run_kubectl(m_kubectl.delete_pods(pods, how)).map([](const std::string&) {});
}

std::string KubectlPods::last_warning(const std::string& pod) {
  // A pod that has got its node keeps the scheduler's earlier warnings, and those about DNS delay no pod.
  const std::string selector =
      "--field-selector=type=Warning,reason!=FailedScheduling,reason!=MissingClusterDNS,"
      "reason!=DNSConfigForming,involvedObject.name=" +
      pod;
  const std::string warnings =
      run_kubectl(
          m_kubectl.command({"get", "events", selector,
                             R"(--output=jsonpath={range .items[*]}{.reason}: {.message}{"\n"}{end})"}))
          .value_or("");
  const auto each = lines(trim(warnings));
  return each.empty() ? "" : printable_line(each.back());
}

std::future<Result<>> KubectlPods::install_agent(const std::string& pod) {
  std::erase_if(m_installations, [](const std::future<void>& installation) {
    return installation.wait_for(Seconds(0)) == std::future_status::ready;
  });
  std::packaged_task<Result<>()> task(
      [this, shell = RemoteShell{m_kubectl.exec_in(pod, k_loader_container)}] {
        return proctor::install_agent(shell, k_pod_agent, m_agents, m_abort.read.get());
      });
  auto result = task.get_future();
  m_installations.push_back(std::async(std::launch::async, std::move(task)));
  return result;
}

void KubectlPods::connect(const std::string& pod, const std::string& job) {
  m_remote->connect(job, {m_kubectl.exec_in(pod, k_tests_container)}, paths(), m_lease);
}

}  // namespace proctor
