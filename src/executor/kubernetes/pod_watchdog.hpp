#pragma once

#include <sys/types.h>

#include <string>

#include "base/descriptor.hpp"
#include "executor/kubernetes/kubectl.hpp"

namespace proctor {

// A process that deletes a controller's pods once that controller is gone, however it has ended. It waits for
// the end of a pipe that only the controller holds. Destroying this object sets it off too.
class PodWatchdog {
 public:
  static Result<PodWatchdog> start(const Kubectl& kubectl, const std::string& controller);

  // Call this when no pod is left.
  void dismiss();

 private:
  PodWatchdog(pid_t pid, Descriptor pipe) : m_pid(pid), m_pipe(std::move(pipe)) {}

  pid_t m_pid;
  Descriptor m_pipe;
};

}  // namespace proctor
