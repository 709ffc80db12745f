#pragma once

#include <sys/types.h>

#include "base/time.hpp"
#include "process/channel.hpp"

namespace proctor {

// The controller's handle on an agent. The agent exits when the channel is closed.
struct AgentProcess {
  pid_t pid = 0;
  Channel channel;
};

// The agent's end of the socket. The number lies above the descriptors that MPI launchers pass on to ranks,
// unless the limit on open files is lower than that.
int agent_fd();

Result<AgentProcess> start_agent();

// Closes the channel, waits until the agent has cleaned up and exited, and says how it ended. An agent that
// takes too long is killed.
std::string stop_agent(AgentProcess& agent);

// Only an agent enforces its test's time limit, so one that does not run would hold up the run for ever.
class AgentWatch {
 public:
  // Call this often while the agent has a test. It continues an agent that a signal has stopped. If that does
  // not help, or the agent is stuck otherwise, it kills the agent and closes its channel.
  void check(AgentProcess& agent, Seconds now);
  // From now on, the agent gets only a few seconds.
  void lose_patience() { m_is_patient = false; }

 private:
  Seconds m_next_check{};
  int m_checks_held = 0;  // in a row; time is not counted, because this process may have been stopped too
  int m_continued = 0;
  long long m_ticks = 0;
  bool m_is_patient = true;
};

}  // namespace proctor
