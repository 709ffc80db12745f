#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"
#include "record/record.hpp"

namespace proctor {

struct JobFile {
  std::string path;
  Result<RunRecord> run;  // or why the file cannot be used
};

// Joins the jobs into the record of one run, whatever their order. At least one file must hold a run.
//
// The run passes only if every file holds a job that passed, all jobs are of one commit and selection, no
// stage was run twice, and no shard or job of the matrix is missing. A job that does not belong with most of
// the others is left out. The record's reason names each such problem.
RunRecord join_jobs(std::vector<JobFile> files);

}  // namespace proctor
