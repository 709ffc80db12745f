#pragma once

#include <variant>

#include "app/run_observer.hpp"
#include "app/run_session.hpp"
#include "app/runs/run_reports.hpp"
#include "app/use_case.hpp"
#include "options/run_commands.hpp"

namespace proctor {

struct TestRun {
  FinishedRun finished;
  RunReports reports;  // for the caller to deliver
};

// The result of `run --debug`, which runs a shell in place of tests.
struct DebugShellExit {
  bool succeeded = false;
};

using RunResult = std::variant<TestRun, DebugShellExit>;

// The use case of `run`.
UseCaseResult<RunResult> run_tests(const Project& project, const RunRequest& request, RunObserver& observer);

}  // namespace proctor
