#pragma once

// The command line of a pytest process, and the way in which its plugin reaches the agent.

#include <string>
#include <vector>

#include "agent/protocol.hpp"
#include "plan/pytest_entry.hpp"
#include "process/channel.hpp"

namespace proctor {

// What the plugin proctor_pytest.py does in a process.
enum class PytestTask {
  serve,       // collects, and then runs the cases that the agent names, one at a time
  distribute,  // lets xdist's workers run a given set of cases
  close,       // runs no test, and judges the coverage of the other processes
};

// What one pytest process collects.
struct PytestScope {
  std::vector<std::string> entries;  // for the file that {list} names
  std::vector<std::string> paths;
  PytestEntry options;  // its targets are not used
  // If there are any, only these files are collected. `paths` still decide which settings pytest reads.
  std::vector<std::string> only;
};

struct PytestLaunch {
  Command command;
  Channel channel;
  // Set if the process must inherit its end of the channel, as descriptor `k_plugin_fd`.
  Descriptor inherited;
};

// The number lies above those that shell wrappers use for redirections.
inline constexpr int k_plugin_fd = 57;

Result<PytestLaunch> prepare_pytest(const TestRequest& request, const PytestScope& scope, PytestTask task);

// The options that follow the runner's words: the entry's, and then the run's own arguments. pytest takes
// only the last -k and the last -m, so those from the three sources are joined with "and".
std::vector<std::string> pytest_options(const std::vector<std::string>& runner_words,
                                        const PytestEntry& entry, const std::vector<std::string>& arguments);

}  // namespace proctor
