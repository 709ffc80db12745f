#pragma once

// Reads what Kubernetes says about pods.

#include <string>
#include <string_view>
#include <vector>

#include "base/time.hpp"
#include "executor/cluster/batch_system.hpp"

namespace proctor {

enum class PodPhase {
  waiting,  // for a node, an image, a volume or a container's start
  loading,  // its loader is ready for the agent
  running,
  ended,  // or about to: it is being deleted, or its node is lost
};

// What keeps a pod waiting.
enum class PodObstacle {
  none,      // Kubernetes names none
  shortage,  // room in the cluster or in a quota, which other pods may give back
  passing,   // it may go away
  lasting,   // it will not go away by itself
};

struct PodState {
  std::string name;
  std::string job;
  std::string node;
  PodPhase phase = PodPhase::waiting;
  PodObstacle obstacle = PodObstacle::none;
  std::string reason;  // for the obstacle or the end, in Kubernetes' words
  EndCause end_cause = EndCause::other;
  bool loader_lacks_shell = false;
  bool node_is_lost = false;  // no kubelet will then confirm its deletion
  // When it was created, and when its last container ended, in the form of `format_utc`.
  std::string created;
  std::string finished;
};

// `json` is the output of `kubectl get pods --output=json`.
Result<std::vector<PodState>> parse_pods(std::string_view json);

// True for a pod that a controller has left behind, because its machine has died.
bool is_forgotten(const PodState& pod, WallTime now);

}  // namespace proctor
