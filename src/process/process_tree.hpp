#pragma once

#include <sys/types.h>

#include <set>
#include <string>
#include <vector>

namespace proctor {

// Makes orphans among this process's descendants its own children. However a test detaches a process, it
// then stays a descendant, and nobody else's process ever is one.
void adopt_orphans();

// Those that still run, without the `spared` and their descendants.
std::vector<pid_t> descendants(const std::set<pid_t>& spared = {});

// False for a zombie.
bool is_running(pid_t pid);
// "sleep 100 (pid 4711)"
std::string describe_process(pid_t pid);

}  // namespace proctor
