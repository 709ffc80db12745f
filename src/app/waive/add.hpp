#pragma once

#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "app/waive/test_changes.hpp"
#include "base/clock.hpp"
#include "options/waive_commands.hpp"
#include "waivers/failures.hpp"

namespace proctor {

struct WaiveAddResult {
  std::vector<Waiver> added;  // in the order of the file
  std::vector<TestChange> changes;
  // True if the file was sorted, and a new line had to go below an unscoped line for its test to take effect.
  bool broke_order = false;
};

// The use case of `waive add`.
UseCaseResult<WaiveAddResult> waive_add(const Project& project, const WaiveAddRequest& request,
                                        const Clock& clock, Diagnostics& diagnostics);
// Works like --from-run, on failures that the caller has read. `request.tests` chooses among them.
UseCaseResult<WaiveAddResult> waive_failures(const Project& project, const WaiveAddRequest& request,
                                             const std::vector<ReportedFailure>& failures, const Clock& clock,
                                             Diagnostics& diagnostics);

}  // namespace proctor
