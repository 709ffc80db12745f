#pragma once

#include <set>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "app/waive/test_changes.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

// The run that would show whether the tests pass without their waivers.
struct ProvingRun {
  std::vector<std::string> stages;  // empty if no test starts to run
  std::set<std::string> entries;

  // The comment that starts it on a pull request. It has no --test, which TensorRT-LLM's own bot does not
  // know.
  std::string bot_command() const;
  // The arguments of the `proctor` command that starts it.
  std::vector<std::string> arguments() const;
};

struct WaiveRemoveResult {
  struct StillWaived {
    std::string test;
    Waiver by;
  };

  std::vector<Waiver> removed;
  std::vector<StillWaived> still_waived;
  std::vector<TestChange> changes;
  ProvingRun proof;
};

// The use case of `waive remove`.
UseCaseResult<WaiveRemoveResult> waive_remove(const Project& project, const WaiveRemoveRequest& request,
                                              Diagnostics& diagnostics);

}  // namespace proctor
