#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/config.hpp"
#include "catalog/conventions.hpp"

namespace proctor {

inline constexpr int k_max_stages = 100'000;
inline constexpr const char* k_any_gpu = "*";
// Each test gets every GPU of the machine, which may have none. Such a stage has `gpus` 0, the least it
// needs.
inline constexpr const char* k_all_gpus = "all";
inline constexpr Seconds k_default_timeout{3600};

enum class Phase { pre_merge, post_merge };

std::string_view to_string(Phase phase);

// How many processes are started for each test of a multi-node stage.
// With `leader`, there is one for each GPU, and the first gives the result.
enum class Tasks { per_gpu, per_node, once, leader };

struct Need {
  std::string name;
  Location where;
};

// One item of a stage file. With `shards` it stands for several stages, NAME-1 to NAME-N.
struct StageDefinition {
  std::string name;
  Location where;
  std::string list;
  Location list_where;
  std::vector<std::string> step;  // the command to run, for a stage without a list
  std::optional<int> shards;
  std::vector<Need> needs;
  InputRules inputs;
  // What a step makes, from the project's root. If absent, that is unknown. If empty, the step only gates.
  std::optional<std::vector<std::string>> outputs;

  std::string gpu;                  // the type as written, or k_any_gpu, k_all_gpus or k_no_gpu
  std::optional<GpuType> gpu_type;  // absent if the stage takes any GPU or needs none
  bool known_gpu_type = true;
  int gpus = 1;  // over all nodes
  int nodes = 1;
  std::string arch;  // as `uname -m` prints it; empty if any will do
  Tasks tasks = Tasks::per_gpu;
  bool has_launcher = false;   // true if the launcher reaches this many nodes without Slurm
  std::string backend;         // empty for all backends
  std::optional<Phase> phase;  // absent for a list that is run without a stage
  bool on_demand = false;
  std::map<std::string, std::string> facts;
  std::vector<std::string> further_scopes;  // scopes that cover it, besides its name and GPU type

  std::map<std::string, std::string> env;
  Seconds timeout = k_default_timeout;
  std::optional<Seconds> silence;
  RetryPolicy retry;
  bool parallel = true;
  JobOptions slurm;   // with the top-level defaults; `job_options` gives those for a cluster
  std::string image;  // empty for the cluster's default
  std::optional<std::string> disabled;

  bool is_step() const { return !step.empty(); }
  bool takes_all_gpus() const { return gpu == k_all_gpus; }
  bool is_multi_gpu() const { return gpus > 1; }
  int shard_count() const { return shards.value_or(1); }
  int task_count() const;
  // `shard` counts from 0.
  std::string stage_name(int shard) const;
};

// The Slurm options that the stage has on this cluster.
JobOptions job_options(const ClusterSpec& cluster, const StageDefinition& stage);
// The image that the stage has on this cluster, or an empty text.
const std::string& image_of(const ClusterSpec& cluster, const StageDefinition& stage);

// True if the name starts with a letter or digit, and holds only letters, digits and - + _ . [ ]
bool is_valid_stage_name(std::string_view name);

// Returns a stage with the defaults that its name implies, by the rules in conventions.hpp.
StageDefinition stage_from_name(const std::string& name);

}  // namespace proctor
