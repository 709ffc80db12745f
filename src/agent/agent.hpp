#pragma once

// An agent runs the requests that arrive on its socket, one at a time. It is a separate process for two
// reasons: everything that a test starts descends from it, and it can clean up after a controller is killed.

#include "agent/framework.hpp"
#include "base/descriptor.hpp"
#include "process/channel.hpp"

namespace proctor {

// The hidden first argument that makes the proctor binary an agent.
inline constexpr const char* k_agent_argument = "__agent";
inline constexpr const char* k_agent_name = "test-agent";

// Makes this process an agent. Returns when the controller is gone.
void serve_as_agent(const FrameworkLookup& frameworks);

// The agent's loop, without the changes that `serve_as_agent` makes to the whole process. `signals` comes
// from `open_signal_descriptor`, and may be empty if no framework starts a process.
void serve_requests(Channel& controller, Descriptor signals, const FrameworkLookup& frameworks);

}  // namespace proctor
