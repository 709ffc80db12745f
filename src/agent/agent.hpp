#pragma once

namespace proctor {

// The hidden first argument that makes the proctor binary an agent.
inline constexpr const char* k_agent_argument = "__agent";
inline constexpr const char* k_agent_name = "test-agent";
// Above the descriptors that MPI launchers pass on to ranks.
inline constexpr int k_agent_fd = 58;

// An agent runs the jobs that arrive on its socket, one at a time. It is a process of its own so that all
// that a test starts descends from it, and so that it outlives a killed controller long enough to clean up.
// Returns when the controller is gone.
void serve_as_agent();

}  // namespace proctor
