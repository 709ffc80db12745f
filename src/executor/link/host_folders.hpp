#pragma once

// The folders of a run on a host.
//
// A login host keeps them below one base folder: `runs/NAME` for each run, `workspaces/NAME-N`, and the
// agents. A workspace outlives its run, so that the next run sends only what has changed. While a run uses
// it, the link `workspaces/NAME-N.run` leads to that run's folder.

#include <string>

#include "base/result.hpp"

namespace proctor {

// The folder in a run's folder that holds an agent for each architecture.
inline constexpr const char* k_agents_folder = "agents";

struct HostFolders {
  std::string run;
  std::string workspace;
  std::string program;
  std::string base;  // empty unless this is a login host
};

Result<HostFolders> open_own_folders(HostFolders wanted);
// Gives the same folders for the same `run`, until they are released. With `has_further_agents`, the program
// starts the agent for its node's architecture.
Result<HostFolders> open_shared_folders(const std::string& base, const std::string& run,
                                        const std::string& workspace, bool has_further_agents);
// Deletes the run's folder, and whatever else below the base has not been used for a week.
void release_shared_folders(const HostFolders& folders);

void mark_as_used(const std::string& path);
// Deletes the folder's entries that have been neither changed nor marked for a week.
void remove_long_unused(const std::string& folder);

// What `uname -m` prints.
std::string own_architecture();

}  // namespace proctor
