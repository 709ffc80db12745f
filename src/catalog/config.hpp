#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "catalog/cluster_config.hpp"
#include "catalog/gpu_types.hpp"
#include "catalog/inputs.hpp"
#include "catalog/resources.hpp"
#include "catalog/source.hpp"
#include "catalog/webhook_config.hpp"

namespace proctor {

class YamlValue;

inline constexpr const char* k_config_file = "proctor.yml";
inline constexpr const char* k_ctest_kind = "ctest";

// A path relative to the project root. `where` is the line that sets it, and is absent for a default. If a
// default path does not exist, it counts as empty.
struct ConfiguredPath {
  std::string path;
  std::optional<Location> where;
};

// What planning needs to know about a test framework. Each module in agent/frameworks provides one.
struct RunnerKind {
  std::string name = "command";
  // True if an entry is a list of pytest node ids. Several entries may then share one process.
  bool has_node_ids = false;
  std::vector<std::string> default_command;
  // True if an entry can hold several cases, to which waivers then apply.
  bool has_cases = false;
};

// The parts in which the cases of an entry are scheduled.
enum class Split { none, by_file, by_case };

// Whether the entries of a runner may share a process.
enum class Isolate { none, entry };

// One of `count` shards. `index` counts from 0.
struct CaseShard {
  int index = 0;
  int count = 1;
};

struct Runner {
  std::vector<std::string> match{"*"};
  std::vector<std::string> stages{"*"};
  RunnerKind kind;
  std::string dir = ".";
  // For pytest, this is the command that starts it. For other kinds, these words go before the test's own.
  std::vector<std::string> command;
  Location where;
  Split split = Split::none;
  Isolate isolate = Isolate::none;
  std::map<std::string, std::string> env;
};

struct RetryPolicy {
  int times = 0;
  Seconds within{600};
};

struct ChangeRules {
  struct Add {
    std::vector<std::string> paths;
    std::vector<std::string> stages;
    Location where;
  };
  struct Only {
    std::vector<std::string> paths;
    std::optional<std::vector<std::string>> keep;
    std::vector<std::string> drop;
    Location where;
  };
  std::vector<std::string> multi_gpu;
  std::vector<Add> add;
  std::vector<Only> only;
};

struct HangPolicy {
  std::optional<Seconds> silence;
  std::vector<std::string> diagnostic;
  Seconds diagnostic_timeout{30};
};

enum class Better { higher, lower };

// It has at least one of `least`, `most` and `regression_percent`.
struct Floor {
  std::string test = "*";
  std::string metric;
  std::string gpu;  // a pattern over GPU types
  std::optional<double> least;
  std::optional<double> most;
  std::optional<double> regression_percent;
  std::optional<Better> better;  // if the file does not settle this, the metric's unit does
  Location where;
};

// An item of `check.ignore`.
struct IgnoredRule {
  std::string rule;
  std::vector<std::string> files{"*"};
  Location where;
};

struct GatePolicy {
  int repeat_changed = 3;  // how often an unwaived test or an added entry runs
};

struct WebhookPolicy {
  int attempts = 4;
  Seconds timeout{10};
  Seconds backoff{0.5};
};

struct KeepPolicy {
  int runs = 1000;
  int logs = 100;  // how many runs keep their logs
};

// How the server confines the code of a pull request. No file of the project can set it.
struct Sandbox {
  std::vector<std::string> command;  // the words through which every command of the project is started
  // A folder that confined tests can reach. They cannot reach the folder of the logs.
  std::string exchange;
  std::string identity;  // the part of `command` that is the same in every run, for fingerprints
  // Variables that name the run's own folders. They are set inside the sandbox, unless the stage sets them.
  std::map<std::string, std::string> env;
};

// The settings are split by who may set them when the server tests a pull request. Locally, one proctor.yml
// holds all three kinds.

// How a test's CUDA_VISIBLE_DEVICES names its GPUs.
enum class GpuIds { uuid, index };

// What a pull request's own files decide.
struct ProjectSettings {
  std::string name;  // if empty, the name of the root folder is used
  std::vector<ConfiguredPath> test_lists{{"test_lists"}};
  std::vector<ConfiguredPath> stages{{"stages"}};
  ConfiguredPath waives{"waives/waives.txt"};
  ConfiguredPath durations{"test_lists/durations.json"};
  std::vector<Runner> runners;
  RetryPolicy retry;
  GpuTypes gpu_types;
  HangPolicy hang;
  std::vector<Floor> floors;
  std::vector<ResourceRule> resources;
  std::vector<IgnoredRule> ignored_rules;
  // As these files have them. What counts is `BranchPolicy::inputs`.
  InputRules inputs;
  int reuse_days = k_default_reuse_days;
  GpuIds gpu_ids = GpuIds::uuid;
};

// What the target branch decides, so that a pull request cannot loosen it for itself.
struct BranchPolicy {
  ChangeRules changes;
  Seconds gpu_release{30};
  std::vector<std::string> share_gpus_with{"*nvidia-cuda-mps-server*"};  // patterns of process names
  // Patterns of further variables whose values are masked in the tests' output.
  std::vector<std::string> secrets;
  // `build_catalog` appends the settings of the files that it reads. For a pull request, this therefore holds
  // the target branch's and then its own. Something is an input if any of them says so.
  std::vector<InputSettings> inputs;
  GatePolicy gate;
};

// What only the server's operator decides.
struct OperatorSettings {
  WebhookPolicy webhook;
  std::vector<WebhookConfig> webhooks;  // the server keeps its own in ServerConfig
  KeepPolicy keep;
  // The `slurm` section. Its `journals` is the folder of every remote executor.
  ClusterConfig cluster;
  ClusterSpec kubernetes = default_kubernetes();
  std::vector<ClusterSpec> clusters;
  // The path of a static agent for each architecture. A relative path starts at the project's root.
  std::map<std::string, std::string> agents;
  Launcher launcher;
  std::optional<Sandbox> sandbox;
};

struct Config {
  ProjectSettings project;
  BranchPolicy policy;
  OperatorSettings operator_settings;
};

// `kinds` are the values that a runner's `kind` may have.
Config parse_config(const Source& source, std::span<const RunnerKind> kinds, Diagnostics& diagnostics);

// These sections also appear in stage files, inventories and the server's settings.
// Reads the keys `slurm`, `kubernetes`, `clusters` and `agents` of a file.
void read_cluster_sections(const YamlValue& root, OperatorSettings& settings);
KeepPolicy read_keep(const YamlValue& value);
std::map<std::string, std::string> read_variables(const YamlValue& value);
RetryPolicy read_retry(const YamlValue& value, RetryPolicy inherited);
std::optional<ComputeCapability> read_compute_capability(const YamlValue& value);

}  // namespace proctor
