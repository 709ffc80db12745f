#pragma once

// The command lines of Slurm's programs, and the parsing of what they print. Names and options reach them as
// arguments, and no shell interprets them.

#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "executor/cluster/batch_system.hpp"
#include "process/process.hpp"

namespace proctor {

// The arguments of sbatch or salloc for the request.
std::vector<std::string> allocation_arguments(const ClusterSpec& cluster, const JobRequest& request);

// The time limit that the user has set, through `time` or among the `options`.
std::optional<Seconds> fixed_limit_in(const JobOptions& options);

// The clusters that --clusters names among these arguments of sbatch.
std::set<std::string> clusters_in(const std::vector<std::string>& arguments);

// srun and its options, for `tasks` spread evenly over `nodes`.
std::vector<std::string> srun_words(const JobOptions& options, int nodes, int tasks);

// Each cluster numbers its own jobs, so a job that was sent to a named cluster has an id such as "42@east".
std::string job_id(std::string_view number, std::string_view cluster);
// The job's id, from what sbatch printed.
Result<std::string> parse_submission(const Captured& answer);

// One command for each cluster that has some of the jobs.
std::vector<std::vector<std::string>> scancel_commands(const std::vector<std::string>& ids);
// The command that gives a pending job another time limit.
std::vector<std::string> set_limit_words(const std::string& id, Seconds limit);
// What the comments of a run's jobs start with.
std::string job_tag(const std::string& token);

struct QueueRow {
  JobStatus status;  // its id is the job's number alone
  std::string cluster;
  std::string partition;
  std::string qos;
  std::string account;
  std::string user;
  std::optional<Seconds> limit;
};
// Without `clusters`, this lists the cluster that Slurm's programs use by default.
std::vector<std::string> squeue_words(const std::set<std::string>& clusters = {});
// A job whose comment starts with `tag` gets the rest of the comment as its name.
std::vector<QueueRow> parse_queue(std::string_view output, const std::string& tag);

}  // namespace proctor
