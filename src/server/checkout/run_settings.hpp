#pragma once

#include <functional>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "server/state/server_config.hpp"

namespace proctor {

// Returns the operator's settings for the run in this workspace. `sandbox` is the command that confines its
// tests.
OperatorSettings operator_settings(const ServerConfig& server, const std::string& folder,
                                   const std::vector<std::string>& sandbox);

// Builds the catalog of a commit that is not trusted. `config` holds the commit's project settings, the
// target branch's policy and the operator's settings, and `build` reads the commit's files with it.
//
// The only other settings that the commit can make are the `slurm` keys that `stage_slurm_keys` allows, in a
// stage or, for all stages, in `project_job`. The other keys are dropped with a warning.
Catalog build_run_catalog(Config config, const JobOptions& project_job, const ServerConfig& server,
                          const std::function<Catalog(Config)>& build, Diagnostics& diagnostics);

// Reports each image of a pull request that neither its target branch nor the operator has chosen. To use
// another image in its place would pass a change that was never tested.
void check_stage_images(const Catalog& catalog, const Catalog& target, const ServerConfig& server,
                        Diagnostics& diagnostics);

// True if every test on the cluster runs in a pod, or in the server's sandbox. That sandbox does not reach a
// cluster behind ssh, because its words name the server's paths. Slurm's `container` confines nothing: its
// command starts with the stage's variables, and it sees the journals, from which a job takes its orders.
bool is_confined(const ClusterSpec& cluster, const TestConfinement& tests);
// True if that holds wherever the server runs tests.
bool confines_tests(const ServerConfig& server);

// For a branch without post-merge runs, in which nothing would notice a failure that observation misses.
void turn_observation_off(Catalog& catalog, Diagnostics& diagnostics, const std::string& why);

}  // namespace proctor
