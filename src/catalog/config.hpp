#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/time.hpp"
#include "catalog/cluster_config.hpp"
#include "catalog/gpu_types.hpp"
#include "catalog/source.hpp"

namespace proctor {

class YamlValue;

inline constexpr const char* k_config_file = "proctor.yml";

// Relative to the project root. A default has no place, and counts as empty when it is missing.
struct ConfiguredPath {
  std::string path;
  std::optional<Location> where;
};

enum class RunnerKind { command, catch2, gtest, pytest };

std::span<const std::string> names_of(RunnerKind kind);
std::string_view to_string(RunnerKind kind);

struct Runner {
  std::vector<std::string> match{"*"};
  std::vector<std::string> stages{"*"};
  RunnerKind kind = RunnerKind::command;
  std::string dir = ".";
  // For pytest, how to start it; for the others, words to put before the test's own.
  std::vector<std::string> command;
  Location where;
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

struct Floor {
  std::string test = "*";
  std::string metric;
  std::string gpu;  // a pattern over GPU types
  double least = 0;
  Location where;
};

struct WebhookPolicy {
  int attempts = 4;
  Seconds timeout{10};
  Seconds backoff{0.5};
};

struct KeepPolicy {
  int runs = 1000;
  int logs = 100;  // runs that keep their logs
};

// How a service runs someone else's code, from a fresh checkout. No file of the project can set it.
struct Sandbox {
  std::vector<std::string> jail;  // the words that every command of the project is started through
  std::string exchange;           // a folder for what tests must reach, since the logs are out of their reach
  std::string identity;           // what passes depend on of `jail`, which also differs from run to run
};

struct Config {
  std::string project;  // empty for the root folder's name
  std::vector<ConfiguredPath> test_lists{{"test_lists"}};
  std::vector<ConfiguredPath> stages{{"stages"}};
  ConfiguredPath waives{"waives/waives.txt"};
  ConfiguredPath durations{"test_lists/durations.json"};
  std::vector<Runner> runners;
  RetryPolicy retry;
  GpuTypes gpu_types;
  ChangeRules changes;
  HangPolicy hang;
  Seconds gpu_release{30};
  std::vector<std::string> share_gpus_with{"*nvidia-cuda-mps-server*"};  // patterns of process names
  std::vector<Floor> floors;
  WebhookPolicy webhook;
  KeepPolicy keep;
  ClusterConfig cluster;
  Launcher launcher;
  std::optional<Sandbox> sandbox;
};

Config parse_config(const Source& source, Diagnostics& diagnostics);

// These parts also stand in stage and inventory files, and in the server's.
KeepPolicy read_keep(const YamlValue& value);
RetryPolicy read_retry(const YamlValue& value, RetryPolicy inherited);
std::optional<ComputeCapability> read_compute_capability(const YamlValue& value);

}  // namespace proctor
