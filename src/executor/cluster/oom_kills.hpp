#pragma once

#include <string>
#include <string_view>

#include "record/attempt_report.hpp"

namespace proctor {

// Counts the processes that the kernel has killed for lack of memory, in this process's control group. Where
// the kernel kills one process instead of the whole job, a test sees nothing but a SIGKILL.
class OomKills {
 public:
  // The arguments are the text of /proc/self/cgroup, and the folder in which the groups are mounted.
  OomKills(std::string_view groups, const std::string& mount);
  OomKills();

  // This is 0 if the count cannot be read.
  long long count() const;

 private:
  std::string m_file;
};

// Call this if the count has risen during an attempt. It adds that to the reasons of what went wrong. If some
// cases ended with SIGKILL, the others are left alone.
void blame_oom_kill(AttemptReport& report);

}  // namespace proctor
