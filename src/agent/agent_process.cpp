#include "agent/agent_process.hpp"

#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <optional>

#include "agent/agent.hpp"
#include "agent/agent_binary.hpp"
#include "base/clock.hpp"
#include "process/process.hpp"
#include "process/process_tree.hpp"

namespace proctor {
namespace {

constexpr Seconds k_watch_period{1};
constexpr int k_most_continues = 3;
constexpr int k_most_checks_held = 120;
constexpr int k_most_checks_held_after_cancel = 5;

// Returns nothing if the process is still there after `longest`.
std::optional<int> wait_for_exit(pid_t pid, Seconds longest) {
  constexpr Seconds k_longest_pause{0.05};
  const Seconds start = steady_now();
  int status = 0;
  while (::waitpid(pid, &status, WNOHANG) == 0) {
    const Seconds waited = steady_now() - start;
    if (waited > longest) {
      return std::nullopt;
    }
    ::kill(pid, SIGCONT);
    system_clock().sleep(std::clamp(waited / 4, Seconds(0.0001), k_longest_pause));
  }
  return status;
}

}  // namespace

int agent_fd() {
  constexpr rlim_t k_usual = 58;
  rlimit descriptors{};
  ::getrlimit(RLIMIT_NOFILE, &descriptors);
  return static_cast<int>(std::min(k_usual, descriptors.rlim_cur - 1));
}

Result<AgentProcess> start_agent() {
  auto ends = Channel::open();
  if (!ends) {
    return fail(ends.error());
  }
  // A large request would otherwise wait for ever for an agent that does not read.
  constexpr timeval k_send_timeout{.tv_sec = 15};
  ::setsockopt(ends->first.fd(), SOL_SOCKET, SO_SNDTIMEO, &k_send_timeout, sizeof k_send_timeout);
  // The agent gets a session of its own so that the terminal's Ctrl-C reaches only the controller, which
  // decides what to stop.
  return spawn({{k_agent_name, k_agent_argument}},
               {SpawnOptions::Group::own_session, {{ends->second.get(), agent_fd()}}, agent_binary_name()})
      .map([&](pid_t pid) {
        return AgentProcess{pid, std::move(ends->first)};
      });
}

std::string stop_agent(AgentProcess& agent) {
  constexpr Seconds k_longest_cleanup{20};
  constexpr Seconds k_longest_death{2};
  agent.channel.close();
  auto status = agent.pid == 0 ? std::optional(0) : wait_for_exit(agent.pid, k_longest_cleanup);
  if (!status) {
    ::kill(agent.pid, SIGKILL);
    status = wait_for_exit(agent.pid, k_longest_death);
  }
  agent.pid = 0;
  return status ? to_string(ExitStatus::from_wait(*status)) : "it is stuck, and cannot be killed";
}

void AgentWatch::check(AgentProcess& agent, Seconds now) {
  const bool is_first = m_next_check == Seconds(0);
  if (now < m_next_check || agent.pid == 0) {
    return;
  }
  m_next_check = now + k_watch_period;
  const auto hold = is_first ? std::nullopt : hold_on(agent.pid);
  m_checks_held = hold && hold->ticks == m_ticks ? m_checks_held + 1 : 0;
  m_ticks = hold ? hold->ticks : 0;
  const bool is_stopped = hold && hold->kind == ProcessHold::Kind::stopped;
  if (is_stopped && ++m_continued <= k_most_continues) {
    ::kill(agent.pid, SIGCONT);
  } else if (is_stopped ||
             m_checks_held >= (m_is_patient ? k_most_checks_held : k_most_checks_held_after_cancel)) {
    ::kill(agent.pid, SIGKILL);
    agent.channel.close();
  }
}

}  // namespace proctor
