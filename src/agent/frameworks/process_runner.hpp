#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "agent/supervisor.hpp"

namespace proctor {

using ListedNames = std::optional<std::vector<std::string>>;

// The tests of a Catch2 or GoogleTest binary; nothing when it will not list them.
ListedNames list_binary_tests(const std::string& kind, const Command& command, Seconds timeout,
                              int abort_fd = -1);

// Runs a command, Catch2 or GoogleTest entry as a process of its own.
class ProcessRunner {
 public:
  explicit ProcessRunner(Supervisor& supervisor) : m_supervisor(supervisor) {}

  Attempt run(const TestRequest& job);

 private:
  using Names = ListedNames;

  // Nothing when the binary will not list its tests; running it then shows why.
  const Names& known_names(const TestRequest& job, const Command& command);

  Supervisor& m_supervisor;
  std::map<std::string, Names> m_names;  // by binary and its time of change
};

}  // namespace proctor
