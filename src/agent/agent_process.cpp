#include "agent/agent_process.hpp"

#include <sys/wait.h>

#include <cerrno>

#include "agent/agent.hpp"
#include "process/process.hpp"

namespace proctor {

Result<AgentProcess> start_agent() {
  auto ends = Channel::open();
  if (!ends) {
    return fail(ends.error());
  }
  // /proc/self/exe is this program, even after a build step has replaced its file. The agent gets a session
  // of its own so that the terminal's Ctrl-C reaches only the controller, which decides what to stop.
  return spawn({{k_agent_name, k_agent_argument}},
               {SpawnOptions::Group::own_session, {{ends->second.get(), k_agent_fd}}, "/proc/self/exe"})
      .map([&](pid_t pid) {
        return AgentProcess{pid, std::move(ends->first)};
      });
}

std::string stop_agent(AgentProcess& agent) {
  agent.channel.close();
  int status = 0;
  while (agent.pid != 0 && ::waitpid(agent.pid, &status, 0) < 0 && errno == EINTR) {
  }
  agent.pid = 0;
  return to_string(ExitStatus::from_wait(status));
}

}  // namespace proctor
