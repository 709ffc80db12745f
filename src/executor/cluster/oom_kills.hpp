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

// Follows the count over the attempts that one process runs. The next attempt has begun when the end of one
// is seen, so a kill that has done no harm to one attempt may have hit the next.
class OomBlame {
 public:
  explicit OomBlame(long long count) : m_settled(count), m_latest(count) {}

  void end_attempt(long long count, AttemptReport& report);

 private:
  long long m_settled;  // no later attempt is blamed on these kills
  long long m_latest;
};

}  // namespace proctor
