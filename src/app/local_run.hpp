#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/planning.hpp"
#include "app/stored_evidence.hpp"

namespace proctor {

struct RunSetup {
  RunOptions options;
  std::optional<int> jobs;
  std::optional<RunId> reuse_from;
  std::vector<std::string> repeat_flags;
  std::vector<std::string> outputs;  // absolute paths of the reports, which are no sources
  std::vector<Listener*> listeners;
};

struct FinishedRun {
  RunRecord record;
  std::optional<Error> store_trouble;
  std::optional<Error> pruning_trouble;  // costs only disk space
};

// Carries out the plan on this machine and stores it. Fails only if nothing was started.
Result<FinishedRun> run_locally(const Project& project, const Planning& planning, const RunSetup& setup);

}  // namespace proctor
