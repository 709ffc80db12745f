#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/executors.hpp"
#include "options/option.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {

// The options that both `proctor run` and `/bot run` accept.
struct RunOptions {
  SelectionFlags selection;
  bool reuse = false;
  std::optional<std::string> reuse_run;
  bool disable_reuse = false;
  bool disable_fail_fast = false;
  bool detailed_log = false;
  bool high_priority = false;
  std::optional<int> repeat;
  std::optional<std::string> list;

  bool reuses() const { return reuse && !repeat; }
};

// The options that a comment on a pull request cannot set.
struct LocalOptions {
  std::optional<std::string> base;
  std::optional<std::string> inventory;
  const ExecutorType* executor = &default_executor();
  // True if the server queues the run. Then --high-priority has an effect on every executor.
  bool queued = false;
};

std::vector<Option> bot_options(RunOptions& options);
std::vector<Option> local_options(RunOptions& options, LocalOptions& local);
Option executor_option(const ExecutorType*& executor);

// Reports flags that contradict each other or have no effect. `check_flags` does so for the selection flags.
void check_options(const RunOptions& options, const LocalOptions& local, Diagnostics& diagnostics);

}  // namespace proctor
