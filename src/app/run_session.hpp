#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/planning.hpp"
#include "evidence/reuse.hpp"
#include "executor/common/executor_type.hpp"
#include "schedule/run_loop.hpp"

namespace proctor {

struct RunSetup {
  RunId id = 0;  // by default the store's next
  RunOptions options;
  std::optional<int> jobs;
  std::optional<RunId> reuse_from;
  ReuseScope scope;
  std::optional<std::string> base;
  std::string series;  // the line of work, such as "pull/12"; by default the branch that is checked out
  std::string branch;  // as in RunHeader
  std::string commit;  // what the run is about, if HEAD is only a merge of it
  std::optional<TestedContent> tested;
  std::vector<std::string> repeat_flags;
  std::vector<std::string> outputs;  // absolute paths of the report files, which do not count as sources
  JobInfo job;
  std::vector<Listener*> listeners;
  std::function<std::optional<StopRequest>(const RunRecord&)> stop_request;  // asked several times a second
  std::optional<RunHeader> resumes;  // the run to go on with, in place of a new one
};

struct FinishedRun {
  RunRecord record;
  std::optional<Error> store_error;    // some results were not stored
  std::optional<Error> pruning_error;  // old runs were not deleted
  std::vector<Relabelled> relabelled;  // the other runs whose labels this one's results have changed
};

// Runs the plan on the executor and stores it. Fails only if no test was started.
Result<FinishedRun> execute_run(const Project& project, const Planning& planning,
                                const ExecutorType& executor, const RunSetup& setup);

}  // namespace proctor
