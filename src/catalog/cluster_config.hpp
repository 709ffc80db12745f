#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

class YamlValue;

// What a job asks of Slurm. The project's values are each stage's defaults.
struct JobOptions {
  std::map<std::string, std::string> sbatch;  // by option name, without dashes; "true" for a switch
  std::vector<std::string> options;           // further arguments of sbatch
  std::vector<std::string> srun_options;      // for the tests of a multi-node stage
  std::vector<std::string> preflight;
  std::vector<std::string> wrapper;
};

struct ClusterConfig {
  JobOptions job;
  std::map<std::string, std::string> high_priority;  // overrides `job.sbatch`
  std::string journals = ".proctor-jobs";
  std::string proctor;  // the binary as the nodes see it; by default a copy of the running one
  int retries = 2;      // fresh jobs for each stage, after infrastructure faults
  bool share_work = true;
  Seconds poll{10};
  Seconds patience{600};  // with an unreachable Slurm, and of a job with a silent controller
};

// Starts a multi-node test where there is no Slurm.
struct Launcher {
  std::vector<std::string> command;
  int nodes = 1;
};

// Fails unless a stage's `slurm` may hold this key.
Result<> check_job_key(const std::string& key);
JobOptions read_job_options(const YamlValue& value, JobOptions inherited);
ClusterConfig read_cluster_config(const YamlValue& value);
Launcher read_launcher(const YamlValue& value);

// M, M:S, H:M:S, D-H, D-H:M or D-H:M:S.
std::optional<Seconds> parse_slurm_time(std::string_view text);

}  // namespace proctor
