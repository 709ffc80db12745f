#pragma once

// The command lines of Slurm's programs, and the parsing of what they print. Names and options reach them as
// arguments, never through a shell.

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "executor/cluster/batch_system.hpp"
#include "process/process.hpp"

namespace proctor {

// The arguments of sbatch or salloc for the request. `high_priority` holds the options that replace the
// stage's own if the request has high priority.
std::vector<std::string> allocation_arguments(const JobRequest& request,
                                              const std::map<std::string, std::string>& high_priority);

// srun and its options, for `tasks` spread evenly over the stage's nodes.
std::vector<std::string> srun_words(const StageDefinition& stage, int tasks);

// A command without the variables of an enclosing job, and without those that would change which jobs squeue
// and scancel select.
Command slurm_command(std::vector<std::string> words, std::string dir = ".");

// The error for a program of Slurm's that did not succeed.
Error slurm_error(const Captured& answer, std::string_view program);

// The job's id, from what sbatch printed.
Result<std::string> parse_submission(const Captured& answer);

struct QueueRow {
  JobStatus status;
  // Set if the job is pending for a reason that the partition's time limit may explain.
  std::optional<std::string> limiting_partition;
};
std::vector<std::string> squeue_words();
// A job whose comment starts with `tag` gets the rest of the comment as its name.
std::vector<QueueRow> parse_queue(std::string_view output, const std::string& tag);

}  // namespace proctor
