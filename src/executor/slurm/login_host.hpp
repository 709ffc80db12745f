#pragma once

// Runs one command on a cluster's login host, in a copy of the workspace that no run is using.

#include <optional>
#include <string>
#include <vector>

#include "executor/remote/remote.hpp"

namespace proctor {

// In a LoginCommand's words, this stands for the copy of the workspace.
inline constexpr const char* k_workspace_copy = "{proctor's copy of the workspace}";

struct LoginCommand {
  RemoteRun run;  // the command's own folder is made inside its `folder`
  std::vector<std::string> ssh;
  std::string remote_dir;
  // In these two, the paths of this machine's workspace become those of its copy.
  std::string dir;
  std::vector<std::string> words;
};

// Waits for the command, which gets this terminal.
Result<ExitStatus> run_on_login_host(const LoginCommand& command);

// Returns a command of this machine that does the same without any input. When it is killed, the command
// over there is ended too.
Command through_login_host(const LoginCommand& command);
// The `main` of that command. Returns nothing if the arguments are not its own.
std::optional<int> run_as_login_command(const std::vector<std::string>& arguments);

}  // namespace proctor
