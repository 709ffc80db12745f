#pragma once

// Turns a stage and a cluster's settings into the description of a pod.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/stage.hpp"

namespace proctor {

// The init container that receives the agent, and the container in which the tests run.
inline constexpr const char* k_loader_container = "loader";
inline constexpr const char* k_tests_container = "tests";
// The loader's image if the stage's own has no shell.
inline constexpr const char* k_default_loader_image = "busybox:1.37";
// The loader's exit code if its image lacks a program that receiving the agent takes.
inline constexpr int k_loader_lacks_program = 127;

// Both containers mount a volume here, for the agent, the journal and the logs.
inline constexpr const char* k_pod_folder = "/.proctor";
inline constexpr const char* k_pod_agent = "/.proctor/proctor-agent";

inline constexpr const char* k_manager_label = "app.kubernetes.io/managed-by";
inline constexpr const char* k_run_label = "proctor-run";
inline constexpr const char* k_controller_label = "proctor-controller";
inline constexpr const char* k_job_label = "proctor-job";

// What a stage asks of its pods.
struct PodShape {
  std::string image;
  int gpus = 0;
  std::map<std::string, std::string> node_selector;
  // If there are any, the node's GPUs must be one of these. They stand in for a selector of the GPU type.
  std::vector<std::string> gpu_products;
};

// The values of the labels that say whose a pod is. A resumed run has a new controller.
struct PodOwner {
  std::string run;
  std::string controller;
};

// `token` is the run's.
PodOwner new_pod_owner(const std::string& token);

struct PodRequest {
  PodOwner owner;
  std::string job;    // unique within the run
  std::string title;  // for people who list the pods
  PodShape shape;
  std::string workspace;  // where an empty volume is mounted for it
  std::vector<std::string> command;
  Seconds limit{};
  bool high_priority = false;
  std::set<std::string> excluded_nodes;
  std::set<std::string> avoided_nodes;  // used only if no other node will do
};

// Why the stage can never have a pod on this cluster.
std::optional<std::string> pod_shortfall(const ClusterSpec& cluster, const StageDefinition& stage);
PodShape pod_shape(const ClusterSpec& cluster, const StageDefinition& stage);
// The settings that affect a stage's results, or nothing if two of its pods may differ in spite of them.
std::optional<std::vector<std::string>> pod_reuse_terms(const ClusterSpec& cluster,
                                                        const StageDefinition& stage);

std::string pod_name(const PodRequest& request);
// Returns JSON for `kubectl create`. Fails if the `pod` setting does not have the form of a pod.
Result<std::string> pod_manifest(const KubernetesConfig& config, const PodRequest& request,
                                 const std::string& loader_image);

}  // namespace proctor
