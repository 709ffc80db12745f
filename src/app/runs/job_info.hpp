#pragma once

#include "app/planning.hpp"
#include "options/run_commands.hpp"
#include "record/job.hpp"

namespace proctor {

// The address of the job's page, from the variables of the CI system that runs this process. Empty if there
// is none.
std::string ci_job_url();

// Describes the run as a job, so that `show` can join it with others. Reports a --matrix that does not fit.
JobInfo job_info(const Plan& plan, const RunRequest& request, Diagnostics& diagnostics);

}  // namespace proctor
