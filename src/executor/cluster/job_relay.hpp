#pragma once

#include <string>

#include "base/result.hpp"
#include "base/time.hpp"

namespace proctor {

// The hidden first argument of the program that a Slurm job runs; its folder and patience follow.
inline constexpr const char* k_job_argument = "__job";

// A job's folder holds these. Only the controller appends to the first, and only the job to the second.
inline constexpr const char* k_orders_file = "/orders";
inline constexpr const char* k_journal_file = "/journal";

// Stands between the files and an agent, until it is told to leave, or has been left idle for `patience`,
// as by a controller that has died. With `probe`, it reports the GPUs that it finds.
Result<> serve_as_job(const std::string& folder, Seconds patience, bool probe);

}  // namespace proctor
