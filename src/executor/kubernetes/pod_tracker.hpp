#pragma once

#include <functional>
#include <future>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.hpp"
#include "executor/kubernetes/pod_api.hpp"
#include "executor/kubernetes/pod_manifest.hpp"

namespace proctor {

// Takes each pod of a run from its creation to its deletion: it waits out a full quota, has the agent sent
// and connected, and gives up on a pod that does not start. A job's id is its pod's name.
class PodTracker {
 public:
  PodTracker(KubernetesConfig config, PodApi& api, Clock& clock)
      : m_config(std::move(config)), m_api(api), m_clock(clock) {}

  // A pod for which the quota has no room counts as submitted, and is pending.
  Submission submit(PodRequest request);
  // Lists the pods, does what is due for each, and returns the status of every job so far.
  Result<std::vector<JobStatus>> refresh();
  Result<> cancel(const std::vector<std::string>& ids);

  // If a pod is about to need its agent or its connection, how long ago it was seen to advance.
  std::optional<Seconds> quiet_time_of_starting_pod() const;
  // Deletes every pod, and waits until they are gone or `gives_up` returns true. Returns true if none is
  // left.
  bool remove_all(const std::function<bool()>& gives_up);

 private:
  struct Pod {
    PodRequest request;
    JobStatus status;
    std::string loader_image;
    bool exists = false;  // false while it waits for the quota, or for its predecessor to go
    PodPhase phase = PodPhase::waiting;
    PodObstacle obstacle = PodObstacle::none;
    Seconds waiting_since{};
    Seconds last_advance{};
    std::optional<Seconds> stuck_since;  // behind a lasting obstacle
    std::future<Result<>> installation;
    bool has_agent = false;
    int failed_installations = 0;
  };

  std::string loader_image_for(const PodShape& shape) const;
  Result<> create(Pod& pod);
  void create_waiting_pods(const std::map<std::string, PodState>& listed);
  void follow(Pod& pod, const PodState& state);
  void follow_end(Pod& pod, const PodState& state);
  void note_obstacle(Pod& pod, PodObstacle obstacle, const std::string& reason);
  void load(Pod& pod);
  void check_waiting_time(Pod& pod, bool run_holds_room);
  void end(Pod& pod, EndCause cause, std::string reason);
  void delete_unneeded(const std::map<std::string, PodState>& listed);

  KubernetesConfig m_config;
  PodApi& m_api;
  Clock& m_clock;
  std::vector<Pod> m_pods;  // in the order of their submission
  std::set<std::string> m_images_without_shell;
  std::map<std::string, Seconds> m_deleted;  // when each pod that is still listed was deleted
  bool m_may_have_pods = false;
};

}  // namespace proctor
