#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "catalog/config.hpp"

namespace proctor {

inline constexpr int k_max_stages = 100'000;
inline constexpr const char* k_any_gpu = "*";
inline constexpr const char* k_no_gpu = "CPU";
inline constexpr Seconds k_default_timeout{3600};

enum class Phase { pre_merge, post_merge };

std::string_view to_string(Phase phase);

// How many processes each test of a multi-node stage is.
enum class Tasks { per_gpu, per_node, once };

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
  std::vector<std::string> step;  // the command that takes the place of a list
  std::optional<int> shards;
  std::vector<Need> needs;

  std::string gpu;                  // as spelled; k_any_gpu; k_no_gpu
  std::optional<GpuType> gpu_type;  // none for any GPU, or no GPU
  bool known_gpu_type = true;
  int gpus = 1;  // over all nodes
  int nodes = 1;
  Tasks tasks = Tasks::per_gpu;
  bool has_launcher = false;   // that reaches this many nodes without Slurm
  std::string backend;         // empty for all
  std::optional<Phase> phase;  // none for a list that is run without a stage
  bool on_demand = false;
  std::map<std::string, std::string> facts;
  std::vector<std::string> further_scopes;  // waiver scopes besides its name and GPU type

  std::map<std::string, std::string> env;
  Seconds timeout = k_default_timeout;
  std::optional<Seconds> silence;
  RetryPolicy retry;
  bool parallel = true;
  JobOptions slurm;
  std::optional<std::string> disabled;

  bool is_step() const { return !step.empty(); }
  bool is_multi_gpu() const { return gpus > 1; }
  int shard_count() const { return shards.value_or(1); }
  int task_count() const;
  // `shard` counts from 0.
  std::string stage_name(int shard) const;
};

// What the name alone determines.
StageDefinition stage_from_name(const std::string& name);

std::vector<StageDefinition> parse_stages(const Source& source, const Config& config,
                                          Diagnostics& diagnostics);

}  // namespace proctor
