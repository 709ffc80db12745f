#pragma once

#include <sys/types.h>

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/secret_mask.hpp"

namespace proctor {

// Makes orphans among this process's descendants its own children. However a test detaches a process, it
// then stays a descendant, and nobody else's process ever is one.
void adopt_orphans();

// The descendants of this process that still run. The `excluded` ones and their descendants are left out.
std::vector<pid_t> descendants(const std::set<pid_t>& excluded = {});

// The ids of all processes that /proc shows.
std::vector<pid_t> all_processes();
// The process, its parent, and so on. Empty if the process does not run.
std::vector<pid_t> lineage_of(pid_t pid);
// When the process started, in clock ticks since boot. It tells two processes with the same id apart. Returns
// nothing if the process does not run.
std::optional<long long> start_time_of(pid_t pid);

// A zombie does not count as running.
bool is_running(pid_t pid);
// What keeps a process from running, other than waiting in the ordinary way.
struct ProcessHold {
  enum class Kind { stopped, traced, in_kernel };

  Kind kind = Kind::stopped;
  long long ticks = 0;  // the processor time that it has used
};
std::optional<ProcessHold> hold_on(pid_t pid);
// Returns a text such as "sleep 100 (pid 4711)".
std::string describe_process(pid_t pid, const SecretMask& mask = {});

}  // namespace proctor
