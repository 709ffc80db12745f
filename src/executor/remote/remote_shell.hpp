#pragma once

#include <map>
#include <string>
#include <vector>

#include "process/process.hpp"

namespace proctor {

// How a command is run on a host that shares no file system with the controller.
struct RemoteShell {
  Command command;  // such as `ssh HOST` or `kubectl exec -i POD --`; it must pass its standard input on
  bool joins_words = false;  // true for ssh, which hands one line to the user's shell over there
};

// The command of this machine that runs `words` over there.
Command remote_command(const RemoteShell& shell, const std::vector<std::string>& words);

// The absolute path of a static agent for each architecture, as `uname -m` prints it.
using AgentFiles = std::map<std::string, std::string>;

// Returns the agent for an architecture: the operator's, or else this program's own if that fits.
Result<std::string> agent_for(const std::string& architecture, const AgentFiles& agents);

// These two wait until the host has the agent for its architecture. The host needs a POSIX shell. They give
// up when `abort_fd` becomes readable.

// The file appears at `path` only once it is complete, and has been seen to be of this version.
Result<> install_agent(const RemoteShell& shell, const std::string& path, const AgentFiles& agents,
                       int abort_fd = -1);
// The agent is sent only if `folder` lacks it. Returns its path, which starts with `folder`.
Result<std::string> install_cached_agent(const RemoteShell& shell, const std::string& folder,
                                         const AgentFiles& agents, int abort_fd = -1);

}  // namespace proctor
