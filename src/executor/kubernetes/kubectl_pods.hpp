#pragma once

#include <list>
#include <memory>
#include <optional>

#include "executor/kubernetes/kubectl.hpp"
#include "executor/kubernetes/pod_manifest.hpp"
#include "executor/kubernetes/pod_watchdog.hpp"
#include "executor/remote/remote.hpp"

namespace proctor {

// The pods of one controller, reached through kubectl. Unless `note_all_gone` is called, a watchdog deletes
// them when this object or its process ends.
class KubectlPods final : public PodApi {
 public:
  KubectlPods(const KubernetesConfig& config, PodOwner owner, std::shared_ptr<Remote> remote,
              AgentFiles agents);
  ~KubectlPods() override;

  const Kubectl& kubectl() const { return m_kubectl; }
  // Where each pod keeps the agent, the journal and the workspace.
  RemotePaths paths() const { return {k_pod_folder, m_remote->workspace(), k_pod_agent}; }
  // The request for the pod that runs the job.
  PodRequest request_for(JobRequest job, PodShape shape) const;
  void note_all_gone();

  Result<> create(const std::string& manifest) override;
  Result<std::vector<PodState>> list() override;
  Result<> remove(const std::vector<std::string>& pods, Deletion how) override;
  std::string last_warning(const std::string& pod) override;
  std::future<Result<>> install_agent(const std::string& pod) override;
  void connect(const std::string& pod, const std::string& job) override;
  void disconnect(const std::string& job) override { m_remote->disconnect(job); }

 private:
  void remove_forgotten_pods();

  Kubectl m_kubectl;
  Seconds m_lease;
  PodOwner m_owner;
  std::shared_ptr<Remote> m_remote;
  AgentFiles m_agents;
  std::optional<PodWatchdog> m_watchdog;
  Pipe m_abort;  // closing it ends the installations
  std::list<std::future<void>> m_installations;
};

}  // namespace proctor
