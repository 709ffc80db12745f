#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "base/secret_mask.hpp"
#include "observe/observer.hpp"

namespace proctor {

// Observes all attempts of a worker as one, if its first request asks for that. Otherwise it does nothing.
class WorkerObservation {
 public:
  // Call it for each attempt. Returns true if an observation begins with this one.
  bool begin_attempt(const TestRequest& request);
  // Observes `work`, and the processes that it starts.
  void run(const std::function<void()>& work);
  // For work within `run` that is not the test's.
  void run_unobserved(const std::function<void()>& work);

  // Ends the observation with a doubt and returns true, if a program has run without its privileges.
  bool give_up_for_privileges();

  size_t interrupted_calls() const { return m_observer ? m_observer->interrupted_calls() : 0; }
  void add_doubt(std::string doubt);
  void forget_examined(const std::string& absolute_path);
  // Says that a process stays after the worker has ended. Its calls are then still answered.
  void note_kept_process();

  // Call it when the worker ends.
  std::optional<ObservedAccess> finish(const SecretMask& mask);

 private:
  std::shared_ptr<Observer> m_observer;
  std::string m_refusal;  // the doubt, if there is no observer although one was asked for
  std::vector<std::shared_ptr<Observer>> m_of_kept_processes;
};

}  // namespace proctor
