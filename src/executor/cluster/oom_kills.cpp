#include "executor/cluster/oom_kills.hpp"

#include <unistd.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"

namespace proctor {

// Each line is "ID:CONTROLLERS:PATH", without controllers for cgroup v2. A container may have its own group
// mounted as the top one, while the line still gives the whole path.
OomKills::OomKills(std::string_view groups, const std::string& mount) {
  for (const std::string_view line : lines(groups)) {
    const auto parts = split(line, ':');
    if (parts.size() < 3 || (!parts[1].empty() && parts[1] != "memory")) {
      continue;
    }
    const std::string top = parts[1].empty() ? mount : mount + "/memory";
    const char* name = parts[1].empty() ? "/memory.events" : "/memory.oom_control";
    for (const std::string& file : {top + std::string(parts[2]) + name, top + name}) {
      if (::access(file.c_str(), R_OK) == 0) {
        m_file = file;
        return;
      }
    }
  }
}

OomKills::OomKills() : OomKills(read_file("/proc/self/cgroup").value_or(""), "/sys/fs/cgroup") {}

long long OomKills::count() const {
  constexpr std::string_view k_key = "oom_kill ";
  const std::string text = m_file.empty() ? "" : read_file(m_file).value_or("");
  for (const std::string_view line : lines(text)) {
    if (line.starts_with(k_key)) {
      return parse_integer(line.substr(k_key.size())).value_or(0);
    }
  }
  return 0;
}

void blame_oom_kill(AttemptReport& report) {
  const auto blame = [](auto& result) {
    if (went_wrong(result.outcome)) {
      result.reason += result.reason.empty() ? "" : "; ";
      result.reason += "out of memory: the kernel killed a process (OOMKilled)";
    }
  };
  const auto was_killed = [](const CaseReport& one) { return contains(one.reason, "SIGKILL"); };
  const bool is_victim_known = std::ranges::any_of(report.cases, was_killed);
  blame(report.attempt);
  for (CaseReport& one : report.cases) {
    if (!is_victim_known || was_killed(one)) {
      blame(one);
    }
  }
}

void OomBlame::end_attempt(long long count, AttemptReport& report) {
  if (count > m_settled) {
    blame_oom_kill(report);
  }
  m_settled = went_wrong(report.attempt.outcome) ? count : m_latest;
  m_latest = count;
}

}  // namespace proctor
