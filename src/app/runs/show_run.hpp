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

// The use case of `show`. If the request has a webhook, the result is already on its way to it.
UseCaseResult<ShownRun> show_run(const Project& project, const ShowRequest& request,
                                 Diagnostics& diagnostics);

}  // namespace proctor
