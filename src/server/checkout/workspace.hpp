#pragma once

// A run's folder, and the user as whom its tests run.

#include <string>
#include <vector>

#include "process/process.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Returns the part of the workspace that tests see. A cluster's journals and its copy of Proctor lie beside
// it.
std::string test_folder_in(const std::string& folder);
std::string checkout_in(const std::string& folder);

// Returns the variables that give a run's tests their own home and temporary folders. The XDG folders lie in
// the home folder, because their variables are withheld.
Environment own_folder_variables(const TestConfinement& tests, const std::string& folder);

// Makes a folder that only the server's user can enter. The error's kind is `conflict` if the name is taken.
Result<> make_workspace(const std::string& folder);
// Only for a folder that `make_workspace` has made. Works whatever permissions the tests have left on the
// files.
Result<> remove_workspace(const std::string& folder);

// Returns a new name for a workspace in which a commit is only planned.
std::string planning_folder(const ServerConfig& config);
// Removes those that an earlier server has left behind.
void remove_planning_folders(const ServerConfig& config);

// Returns an empty text if tests run as the server's own user.
std::string test_user(const TestConfinement& tests, int slot);
// Returns the words to put before a test's command in order to confine it. There are none if the operator has
// configured no confinement.
Result<std::vector<std::string>> sandbox_command(const TestConfinement& tests, int slot,
                                                 const std::string& folder);
// Gives the checkout to the user. From then on the server must not trust it, nor run git in it.
Result<> give_to_user(const std::string& folder, const std::string& user);

// Returns the names of this process's environment variables that runs must not inherit.
std::vector<std::string> withheld_variables(const TestConfinement& tests);

// The variables of this process that a run needs for reaching its clusters, and that no test may have.
Environment cluster_credentials(const ServerConfig& config);
// From now on no process inherits them, or can read them from this one. A cluster's own commands are given
// them by name.
void protect_cluster_credentials(const ServerConfig& config);

}  // namespace proctor
