#pragma once

#include <future>
#include <string>
#include <vector>

#include "executor/kubernetes/pod_state.hpp"

namespace proctor {

enum class Deletion {
  confirmed,  // the pod is listed until its node has ended it
  forced,     // the pod vanishes at once, whether its node answers or not
};

// What a run does to its pods. The calls wait for Kubernetes' answer.
class PodApi {
 public:
  virtual ~PodApi() = default;

  // The error's kind is `conflict` if a quota is full, and `invalid_input` if asking again would not help.
  virtual Result<> create(const std::string& manifest) = 0;
  virtual Result<std::vector<PodState>> list() = 0;
  // It is no error if a pod is gone already.
  virtual Result<> remove(const std::vector<std::string>& pods, Deletion how) = 0;
  // The latest warning that Kubernetes has recorded about the pod, if it can be read.
  virtual std::string last_warning(const std::string& pod) = 0;

  // Sends the agent to the pod's loader, in the background. Destroying the future never waits.
  virtual std::future<Result<>> install_agent(const std::string& pod) = 0;
  // Begins and ends the exchange of a job's orders, journal and files. Neither call waits.
  virtual void connect(const std::string& pod, const std::string& job) = 0;
  virtual void disconnect(const std::string& job) = 0;
};

}  // namespace proctor
