#pragma once

// Finds the longest time limit with which Slurm would start a job.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "executor/slurm/commands.hpp"

namespace proctor {

// Runs a program of Slurm's, and returns its output, or an empty text if it has failed.
using SlurmQuery = std::function<std::string(std::vector<std::string> words)>;

// For a job that is pending because of its time limit. If Slurm does not tell which limit applies, this is
// half of the job's. Returns nothing if time is not the obstacle.
std::optional<Seconds> longest_limit_of_pending(const QueueRow& job, const SlurmQuery& query);

// For a job that was refused with the limit `refused`. `accepts` tries a limit of whole minutes. A right
// `guess` settles the search in two tries. Returns nothing if not even one minute is accepted.
std::optional<Seconds> longest_accepted_limit(Seconds refused, std::optional<Seconds> guess,
                                              const std::function<bool(Seconds)>& accepts);

}  // namespace proctor
