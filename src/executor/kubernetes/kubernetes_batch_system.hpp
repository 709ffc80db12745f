#pragma once

#include <memory>
#include <thread>

#include "executor/cluster/call_queue.hpp"
#include "executor/kubernetes/kubectl_pods.hpp"
#include "executor/kubernetes/pod_tracker.hpp"

namespace proctor {

// Gives each job a pod. The destructor waits until the pods are gone.
class KubernetesBatchSystem final : public BatchSystem {
 public:
  // `token` is the run's.
  KubernetesBatchSystem(ClusterSpec cluster, const std::string& token, std::shared_ptr<Remote> remote,
                        AgentFiles agents);
  ~KubernetesBatchSystem() override;

  std::future<Submission> submit(JobRequest request) override;
  // For a job that has no stage.
  std::future<Submission> submit(JobRequest request, PodShape shape);
  std::future<Result<std::vector<JobStatus>>> list() override;
  std::future<Result<>> cancel(std::vector<std::string> ids) override;

  const BatchNames& names() const override { return m_names; }
  JobSettings settings_for(const StageDefinition& /*stage*/) const override {
    return {.checks_gpu_type = true};
  }
  // No stage with several nodes comes here.
  std::vector<std::string> launcher(const StageDefinition& /*stage*/, int /*tasks*/) const override {
    return {};
  }

  const KubectlPods& pods() const { return m_pods; }

 private:
  void hasten_starting_pods(const std::stop_token& stop);

  ClusterSpec m_cluster;
  KubectlPods m_pods;
  BatchNames m_names;
  // These two are used only on the queue's thread.
  PodTracker m_tracker;
  Seconds m_last_refresh{};
  CallQueue m_calls;
  std::jthread m_hastener{[this](const std::stop_token& stop) { hasten_starting_pods(stop); }};
};

}  // namespace proctor
