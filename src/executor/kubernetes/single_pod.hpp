#pragma once

// Runs one command in a pod of its own that has the workspace, for a probe or a shell.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "executor/kubernetes/pod_manifest.hpp"
#include "executor/remote/remote.hpp"

namespace proctor {

struct SinglePod {
  KubernetesConfig config;
  PodShape shape;
  std::string title;
  RemoteRun run;  // its `folder` is replaced by a temporary one
  Command command;
  Seconds timeout{};
  bool high_priority = false;
};

enum class PodCommand {
  probe,  // its output is passed on when it has ended
  shell,  // it runs on this terminal
};

// Returns when the pod is gone. `say` is told what the pod waits for.
Result<ExitStatus> run_in_single_pod(const SinglePod& pod, PodCommand kind,
                                     const std::function<void(const std::string&)>& say);

// The command that starts this program again, to run a probe. Equal pods give equal commands.
Command pod_probe_command(const SinglePod& pod);
// If the arguments are those of such a command, runs the probe and returns the exit code.
std::optional<int> run_as_pod_probe(const std::vector<std::string>& arguments);

}  // namespace proctor
