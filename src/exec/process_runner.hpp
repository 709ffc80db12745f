#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "exec/supervisor.hpp"

namespace proctor {

// Runs a command, Catch2 or GoogleTest entry as a process of its own.
class ProcessRunner {
 public:
  explicit ProcessRunner(Supervisor& supervisor) : m_supervisor(supervisor) {}

  Attempt run(const TestJob& job);

 private:
  using Names = std::optional<std::vector<std::string>>;

  // Nothing when the binary will not list its tests; running it then shows why.
  const Names& known_names(const TestJob& job, const Command& command);
  Names list(const TestJob& job, const Command& command);

  Supervisor& m_supervisor;
  std::map<std::string, Names> m_names;  // by binary and its time of change
};

}  // namespace proctor
