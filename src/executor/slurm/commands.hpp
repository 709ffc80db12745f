#pragma once

// Slurm's programs. Names and options reach them as arguments; the one script is a constant.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "catalog/stage.hpp"
#include "process/process.hpp"

namespace proctor {

inline constexpr std::string_view k_job_script = "#!/bin/sh\nexec \"$@\"\n";

// What a stage asks for, as arguments of sbatch or salloc.
struct JobRequest {
  std::string name;
  const StageDefinition& stage;
  std::map<std::string, std::string> overrides;  // of its `slurm` keys
  Seconds limit;                                 // unless it has a `time`
  std::set<std::string> excluded;
};
std::vector<std::string> allocation_arguments(const JobRequest& request);

// srun and its options, for `tasks` spread evenly over the stage's nodes.
std::vector<std::string> srun_words(const StageDefinition& stage, int tasks);

// Without the variables of an enclosing job, and those that would change what squeue and scancel select.
Command slurm_command(std::vector<std::string> words, std::string dir = ".");

// The job's id.
Result<std::string> submit_job(std::vector<std::string> arguments, const std::string& dir);
Result<std::string> parse_submission(const Captured& answer);

struct QueuedJob {
  std::string id;
  std::string state;
  std::string nodes;
  std::string reason;
  std::string partition;
  std::string name;        // what follows this run's tag in its comment; empty for another job
  bool preempted = false;  // also while a grace time keeps it RUNNING

  bool has_ended() const;
};
// All of the user's jobs.
using Queue = std::vector<QueuedJob>;
Result<Queue> query_queue(const std::string& tag);
Queue parse_queue(std::string_view output, const std::string& tag);

// Of the most generous one, if `partition` names several.
std::optional<Seconds> longest_time_in(const std::string& partition);

Result<> cancel_jobs(const std::vector<std::string>& ids);

}  // namespace proctor
