#pragma once

#include <memory>
#include <string>

#include "executor/cluster/job_spool.hpp"

namespace proctor {

// The file in a job's folder that the batch system must write the job's output to.
inline constexpr const char* k_job_output_file = "slurm.out";

// Makes the private folder of a run's journals, within one that git ignores.
Result<> make_run_folder(const std::string& folder);

// A spool on a file system that the controller and the nodes share. Each job's folder holds two files of JSON
// lines: the controller appends to one, and the job to the other. If `program` is empty, the nodes run a copy
// of proctor-agent. The copy lies on the shared file system, where no build replaces it.
Result<std::unique_ptr<JobSpool>> open_journal_spool(const std::string& folder, const std::string& program);

}  // namespace proctor
