#pragma once

#include "app/project.hpp"
#include "app/runs/run_reports.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"

namespace proctor {

struct ShownRun {
  RunRecord record;
  RunReports reports;  // for the caller to deliver
};

// The use case of `show`. The result is already on its way to the webhooks. For the files of jobs, the
// project's root may be empty.
UseCaseResult<ShownRun> show_run(const Project& project, const ShowRequest& request,
                                 Diagnostics& diagnostics);

}  // namespace proctor
