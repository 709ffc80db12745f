#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "app/waive/test_changes.hpp"
#include "base/commits.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

// A line that is added has no `before`, and one that is removed has no `after`.
struct ChangedWaiver {
  std::optional<Waiver> before;
  std::optional<Waiver> after;
  // If the base once had an added line, this is the commit that removed it, without its lines.
  std::optional<FileCommit> removed_by;
};

struct WaiveDiffResult {
  std::string base;
  std::vector<ChangedWaiver> lines;
  std::vector<TestChange> changes;
  // Says why `removed_by` may be missing for some lines.
  std::optional<std::string> history_warning;
};

// The use case of `waive diff`.
UseCaseResult<WaiveDiffResult> waive_diff(const Project& project, const WaiveDiffRequest& request,
                                          Diagnostics& diagnostics);

}  // namespace proctor
