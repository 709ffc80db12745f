#pragma once

// The workspace of a run. The store records each folder that was made for a run, and no other is removed.

#include <optional>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "process/process.hpp"
#include "server/state/bot_store.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Returns a new, empty workspace. A step's outputs can be put back only where they were made. So it has the
// path of the run's `outputs_from` if that is free, and otherwise the first free path of a fixed set. One
// that will be kept after its run has a path of its own instead.
Result<std::string> make_run_workspace(const ServerConfig& config, BotStore& store, RunId run,
                                       bool will_be_kept);
// Frees the fixed path for the next run, by moving the workspace to a path of its own.
Result<> vacate_run_workspace(const ServerConfig& config, BotStore& store, RunId run);
// Returns the run that may have made the folder of this name.
std::optional<RunId> workspace_owner(BotStore& store, const std::string& name);
// Returns an empty text if the run has no workspace.
std::string run_workspace(BotStore& store, RunId run);
// The error's kind is `conflict` while a shell is open in the workspace.
Result<> remove_run_workspace(const ServerConfig& config, BotStore& store, RunId run);

// Records this process's environment and the tests' sandbox, where confined tests cannot read them.
Result<> keep_workspace(const std::string& folder, const std::vector<std::string>& sandbox);

struct KeptWorkspace {
  Environment environment;
  Descriptor lock;  // keeps the workspace from being removed
};

// Fails unless `sandbox` is the one that the tests had.
Result<KeptWorkspace> open_kept_workspace(const std::string& folder, const std::vector<std::string>& sandbox);

// Returns one of the fixed paths, which count from 1. A run takes the first that is free.
std::string fixed_workspace(const ServerConfig& config, int number);

}  // namespace proctor
