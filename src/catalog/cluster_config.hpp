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

// The options of a Slurm job. The values in proctor.yml are the defaults for each stage.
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
  // The path of the `proctor` binary on the nodes. If it is empty, they use a copy of the running binary.
  std::string proctor;
  // How many new jobs each stage may get after infrastructure faults.
  int retries = 2;
  bool share_work = true;
  Seconds poll{10};
  // How long Proctor waits for Slurm to answer. Also how long a job waits for a silent controller.
  Seconds patience{600};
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
Launcher read_launcher(const YamlValue& value);

// Accepts M, M:S, H:M:S, D-H, D-H:M and D-H:M:S.
std::optional<Seconds> parse_slurm_time(std::string_view text);

}  // namespace proctor
