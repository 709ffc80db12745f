#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "executor/remote/remote_paths.hpp"
#include "executor/remote/remote_shell.hpp"

namespace proctor {

struct Plan;

// What a Remote needs to know of its run.
struct RemoteRun {
  std::string root;                   // of the project
  std::string state;                  // the store's folder
  std::string folder;                 // for the controller's copy of the journals; it is unique to the run
  std::vector<std::string> excluded;  // further absolute paths in the workspace that never travel
  AgentFiles agents;
  const Plan* plan = nullptr;  // only needed for running tests
};

// What a link knows of its run and of its host.
struct LinkSettings {
  RemoteRun run;
  std::string workspace;  // the folder of this machine that travels
  RemotePaths placeholders;
  // The link's thread calls this with the path of each file that has appeared in the host's workspace.
  std::function<void(const std::string&)> on_added;
  RemoteShell shell;
  std::string base;  // set for a login host

  // These two are set for a job's own host.
  RemotePaths paths;
  Seconds lease{};

  bool is_login_host() const { return !base.empty(); }
  // The path from the workspace to an absolute path within it. It is empty for the workspace itself.
  std::string in_workspace(const std::string& path) const {
    return path.size() > workspace.size() ? path.substr(workspace.size() + 1) : "";
  }
};

}  // namespace proctor
