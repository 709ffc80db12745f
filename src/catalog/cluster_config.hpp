#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"
#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

class YamlValue;

// The options of a Slurm job. The values in proctor.yml are the defaults for each stage.
struct JobOptions {
  std::map<std::string, std::string> sbatch;  // by option name, without dashes; "true" for a switch
  std::vector<std::string> options;           // further arguments of sbatch
  std::vector<std::string> srun_options;      // for the tests of a multi-node stage
  std::vector<std::string> preflight;
  std::vector<std::string> wrapper;
  std::set<std::string> own_keys;  // the keys, as written, that override those of a cluster
};

// The `slurm` section. Of these members, Kubernetes has `image` and those from `journals` on.
struct ClusterConfig {
  JobOptions job;
  std::map<std::string, std::string> high_priority;  // overrides `job.sbatch`
  // The arguments of ssh, of which the last is the destination. Empty if Slurm is reached directly.
  std::vector<std::string> ssh;
  // Where workspaces go on a cluster that is reached through ssh. A relative path starts at the home folder.
  std::string remote_dir = ".cache/proctor";
  // The words that run a command in a stage's image. They may hold {image}, {workspace} and {journals}.
  std::vector<std::string> container;
  // The path of the `proctor` binary on the nodes. If it is empty, they use a copy of the running binary.
  std::string proctor;
  std::string image;  // for stages that name none
  std::string journals = ".proctor-jobs";
  // How many new jobs each stage may get after infrastructure faults.
  int retries = 2;
  bool share_work = true;
  Seconds poll{10};
  // How long Proctor waits for the cluster to answer. Also how long a job waits for a silent controller.
  Seconds patience{600};
};

struct KubernetesConfig {
  // If either of these two is empty, kubectl's own is used.
  std::string context;
  std::string name_space;
  std::string loader_image;  // empty for the default
  // For each GPU type, the labels that a node must have.
  std::map<std::string, std::map<std::string, std::string>> node_selectors;
  std::string pod = "{}";     // a JSON object that is merged into each pod
  std::string high_priority;  // the priority class of a run with --high-priority
  Seconds pending{600};       // how long a pod may be unable to start
  Seconds lease{120};         // how long a pod outlives a silent controller
};

enum class ClusterKind { local, slurm, kubernetes };

std::string_view to_string(ClusterKind kind);

// One cluster: an item of `clusters`, or what the top-level section of its kind describes.
struct ClusterSpec {
  std::string name;  // empty for a top-level section
  ClusterKind kind = ClusterKind::local;
  Location where;
  std::vector<std::string> gpu_types;
  Seconds spill_after{60};  // how long work waits for this cluster before the next is asked too
  ClusterConfig config;
  KubernetesConfig kubernetes;
};

// The command that starts a multi-node test without Slurm, and how many nodes it can reach.
struct Launcher {
  std::vector<std::string> command;
  int nodes = 1;
};

// Fails unless the key is allowed in a stage's `slurm` section.
Result<> check_job_key(const std::string& key);
JobOptions read_job_options(const YamlValue& value, JobOptions inherited);
ClusterConfig read_cluster_config(const YamlValue& value);
ClusterSpec default_kubernetes();
// Reads the top-level `kubernetes` section.
ClusterSpec read_kubernetes(const YamlValue& value);
// Reads `clusters`. Each starts from the settings of the top-level section of its kind.
std::vector<ClusterSpec> read_clusters(const YamlValue& value, const ClusterConfig& slurm,
                                       const ClusterSpec& kubernetes);
// Returns the path of an agent for each architecture.
std::map<std::string, std::string> read_agents(const YamlValue& value);
std::string read_image(const YamlValue& value);
Launcher read_launcher(const YamlValue& value);

// Returns a cluster's options with those of the stage's own keys in their place.
JobOptions override_job_options(JobOptions cluster, const JobOptions& stage);

// Accepts M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
std::optional<Seconds> parse_slurm_time(std::string_view text);

}  // namespace proctor
