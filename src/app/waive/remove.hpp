#pragma once

#include <set>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "app/waive/test_changes.hpp"
#include "base/clock.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

// The run that would show whether the tests pass without their waivers.
struct ProvingRun {
  std::vector<std::string> stages;  // empty if no test starts to run
  std::set<std::string> tests;      // entries, or the cases in them that can run alone

  // The comment that starts it on a pull request.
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
  std::vector<Waiver> added;  // these keep a test waived on the hardware where it was not lifted
  std::vector<StillWaived> still_waived;
  std::vector<TestChange> changes;
  ProvingRun proof;
};

struct WaiveEdit;

// Erases the waivers that are written exactly so, along with the lines that only cancelled them. Returns
// those of `lines` that the file had.
std::set<std::string> erase_lines(WaiveEdit& edit, const std::set<std::string>& lines);

// The use case of `waive remove`.
UseCaseResult<WaiveRemoveResult> waive_remove(const Project& project, const WaiveRemoveRequest& request,
                                              const Clock& clock, Diagnostics& diagnostics);

}  // namespace proctor
