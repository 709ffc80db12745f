#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executor/executors.hpp"
#include "options/option.hpp"
#include "plan/selection_flags.hpp"

namespace proctor {

// What `/bot run` can say.
struct RunOptions {
  SelectionFlags selection;
  bool reuse = false;
  std::optional<std::string> reuse_run;
  bool disable_reuse = false;
  bool disable_fail_fast = false;
  bool detailed_log = false;
  bool high_priority = false;
  std::optional<int> repeat;

  bool reuses() const { return reuse && !repeat; }
};

// What only the person at the machine can say.
struct LocalOptions {
  std::optional<std::string> base;
  std::optional<std::string> inventory;
  std::optional<std::string> list;
  const ExecutorType* executor = &default_executor();
  bool queued = false;  // by a service, so that priority means something on any executor
};

std::vector<Option> bot_options(RunOptions& options);
std::vector<Option> local_options(RunOptions& options, LocalOptions& local);
Option executor_option(const ExecutorType*& executor);
Option inventory_option(std::optional<std::string>& path);

// Contradictions, and flags without effect, beyond those of the selection.
void check_options(const RunOptions& options, const LocalOptions& local, Diagnostics& diagnostics);

}  // namespace proctor
