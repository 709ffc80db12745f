#include "gpu/orphans.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "base/clock.hpp"
#include "base/descriptor.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "gpu/lock.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

constexpr int k_mark_fd = 97;
constexpr std::string_view k_mark_variable = "PROCTOR_OWNER";
constexpr std::string_view k_mark_name = "proctor-owner:";

struct KnownProcess {
  pid_t pid = 0;
  long long start_time = 0;

  bool runs() const { return start_time_of(pid) == start_time; }
  // /proc may hide another user's process, so finding nothing there is no proof.
  bool is_gone() const {
    const bool is_hidden = ::access(fmt::format("/proc/{}/stat", pid).c_str(), R_OK) != 0;
    return is_hidden ? ::kill(pid, 0) != 0 && errno == ESRCH : !runs();
  }
};

std::string link_target(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::read_symlink(path, ignored).string();
}

// Process ids mean something only within one pid namespace.
std::string mark_prefix() {
  std::string space = link_target("/proc/self/ns/pid");
  std::erase_if(space, std::not_fn(is_digit));
  return fmt::format("{}-{}-", gpu_lock_scope(), space);
}

// Returns the agent's id, if the mark is from this scope, and its agent and its controller are both gone.
std::optional<pid_t> dead_agent_of(std::string_view mark) {
  static const std::string prefix = mark_prefix();
  const auto numbers = split(mark.substr(std::min(mark.size(), prefix.size())), '-');
  if (!mark.starts_with(prefix) || numbers.size() != 4) {
    return std::nullopt;
  }
  const auto owner = [&](size_t at) {
    return KnownProcess{static_cast<pid_t>(parse_integer(numbers[at]).value_or(0)),
                        parse_integer(numbers[at + 1]).value_or(0)};
  };
  const bool are_gone = owner(0).pid > 0 && owner(2).pid > 0 && owner(0).is_gone() && owner(2).is_gone();
  return are_gone ? std::optional(owner(0).pid) : std::nullopt;
}

bool holds_dead_mark(pid_t pid) {
  const std::string start = fmt::format("/memfd:{}", k_mark_name);
  const std::string target = link_target(fmt::format("/proc/{}/fd/{}", pid, k_mark_fd));
  return target.starts_with(start) && dead_agent_of(split(target.substr(start.size()), ' ').front());
}

// Some programs close the descriptors that they pass on. Anybody can copy a variable from a log, so it counts
// only for a process in the agent's own session, which no other process can join.
bool has_dead_variable(pid_t pid, pid_t session) {
  const std::string start = fmt::format("{}=", k_mark_variable);
  const std::string variables = read_file(fmt::format("/proc/{}/environ", pid)).value_or("");
  return std::ranges::any_of(split(variables, '\0'), [&](std::string_view variable) {
    return variable.starts_with(start) && dead_agent_of(variable.substr(start.size())) == session;
  });
}

bool is_own_users(pid_t pid) {
  return contains(read_file(fmt::format("/proc/{}/status", pid)).value_or(""),
                  fmt::format("\nUid:\t{}\t{}\t", ::getuid(), ::geteuid()));
}

// The start time is read before the mark is checked again, so that both belong to one process.
std::vector<KnownProcess> find_orphans() {
  std::map<pid_t, bool> has_leader{{::getsid(0), true}};
  const auto is_marked = [&](pid_t pid) {
    const pid_t session = ::getsid(pid);
    if (session > 0 && session != pid && !has_leader.contains(session)) {
      has_leader[session] = is_running(session);
    }
    return holds_dead_mark(pid) ||
           (session > 0 && session != pid && !has_leader[session] && has_dead_variable(pid, session));
  };
  const std::vector<pid_t> processes = all_processes();
  if (std::ranges::none_of(processes, is_marked) || std::ranges::any_of(lineage_of(::getpid()), is_marked)) {
    return {};  // in the second case, this run is itself part of an orphan
  }
  std::vector<KnownProcess> orphans;
  for (const pid_t pid : processes) {
    const auto start_time = start_time_of(pid);
    if (start_time && is_own_users(pid) && std::ranges::any_of(lineage_of(pid), is_marked)) {
      orphans.push_back({pid, *start_time});
    }
  }
  return orphans;
}

// A signal that is sent through a descriptor cannot reach a later process with the same id.
void kill_known(const KnownProcess& process) {
  const Descriptor handle(static_cast<int>(::syscall(SYS_pidfd_open, process.pid, 0)));
  if (process.runs() &&
      (!handle || ::syscall(SYS_pidfd_send_signal, handle.get(), SIGKILL, nullptr, 0) != 0) &&
      process.runs()) {
    ::kill(process.pid, SIGKILL);  // Linux before 5.3 has no such descriptors
  }
}

}  // namespace

void mark_descendants() {
  const pid_t parent = ::getppid();
  const auto own_start = start_time_of(::getpid());
  const auto parent_start = start_time_of(parent);
  if (!own_start || !parent_start) {
    return;
  }
  const std::string mark =
      fmt::format("{}{}-{}-{}-{}", mark_prefix(), ::getpid(), *own_start, parent, *parent_start);
  ::setenv(std::string(k_mark_variable).c_str(), mark.c_str(), 1);
  const Descriptor file(
      ::memfd_create((std::string(k_mark_name) + mark).c_str(), MFD_CLOEXEC | MFD_ALLOW_SEALING));
  ::fcntl(file.get(), F_ADD_SEALS, F_SEAL_GROW | F_SEAL_WRITE | F_SEAL_SEAL);
  ::dup2(file.get(), k_mark_fd);
}

// The search is repeated, because the orphans may be forking. A killed process keeps its id until init reaps
// it, and a test that checks a pid file would take it for alive, so the wait covers that too. A process that
// is stuck in the driver is waited for only once.
std::vector<std::string> end_orphans() {
  constexpr Seconds k_longest{3};
  constexpr Seconds k_pause{0.02};
  static std::map<pid_t, long long> killed;  // their start times
  std::vector<std::string> ended;
  std::vector<pid_t> awaited;
  for (const Seconds deadline = steady_now() + k_longest; steady_now() < deadline;
       system_clock().sleep(k_pause)) {
    const auto orphans = find_orphans();
    for (const KnownProcess& orphan : orphans) {
      if (std::exchange(killed[orphan.pid], orphan.start_time) != orphan.start_time) {
        ended.push_back(describe_process(orphan.pid));
        awaited.push_back(orphan.pid);
      }
    }
    std::ranges::for_each(orphans, kill_known);
    std::erase_if(awaited, [](pid_t pid) { return ::kill(pid, 0) != 0; });
    if (awaited.empty() && (orphans.empty() || ended.empty())) {
      break;
    }
  }
  return ended;
}

}  // namespace proctor
