#pragma once

#include <sys/types.h>

#include "process/channel.hpp"

namespace proctor {

// The controller's handle on an agent. The agent exits when the channel is closed.
struct AgentProcess {
  pid_t pid = 0;
  Channel channel;
};

Result<AgentProcess> start_agent();

// Closes the channel, waits until the agent has cleaned up and exited, and says how it ended.
std::string stop_agent(AgentProcess& agent);

}  // namespace proctor
