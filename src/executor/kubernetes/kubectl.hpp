#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "catalog/cluster_config.hpp"
#include "executor/kubernetes/pod_api.hpp"
#include "process/process.hpp"

namespace proctor {

// The variables that tell kubectl where its cluster is. The server hides them from tests, so no process
// inherits them there.
Environment kubectl_variables();

// Turns what a failed kubectl has printed into an error, with the kinds that `PodApi::create` promises.
Error kubectl_error(const Captured& answer);

// Calls kubectl with a cluster's context and namespace.
class Kubectl {
 public:
  explicit Kubectl(const KubernetesConfig& config);

  Command command(const std::vector<std::string>& arguments) const;
  // The words to put before a command that is to run in a container, with this process's standard input.
  Command exec_in(const std::string& pod, const std::string& container, bool with_terminal = false) const;
  // `which` holds names or a selector. The command does not wait for the pods to go.
  Command delete_pods(const std::vector<std::string>& which, Deletion how) const;

 private:
  std::vector<std::string> m_words;
};

// Runs a command that `Kubectl` has made, and returns its standard output.
Result<std::string> run_kubectl(const Command& command, std::string_view input = {});

std::string label_selector(const char* label, const std::string& value);

}  // namespace proctor
