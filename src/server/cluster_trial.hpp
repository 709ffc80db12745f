#pragma once

// How `serve --check` tries a cluster.

#include <optional>
#include <string>

#include "server/state/server_config.hpp"

namespace proctor {

// Fails if this machine lacks a GPU type that the cluster, which is of kind local, lists.
Result<> check_machine_gpus(const ServerConfig& config, const ClusterSpec& cluster);

// Why no command can be tried on the cluster, although it may run the stages of a project.
std::optional<std::string> why_no_trial(const ClusterSpec& cluster);

// Runs a harmless command on the cluster in the way that a test is run there, with its image and the test
// wrapper. This waits in the cluster's queue, for five minutes at most. Returns where the command ran.
Result<std::string> try_test_on(const ServerConfig& config, const ClusterSpec& cluster);

}  // namespace proctor
