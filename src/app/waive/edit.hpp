#pragma once

#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "app/waive/test_changes.hpp"
#include "base/clock.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

struct WaiveEditResult {
  struct Edited {
    Waiver before;
    Waiver after;
  };

  std::vector<Edited> edited;  // without the lines that already were as asked
  std::vector<TestChange> changes;
};

// The use case of `waive edit`.
UseCaseResult<WaiveEditResult> waive_edit(const Project& project, const WaiveEditRequest& request,
                                          const Clock& clock, Diagnostics& diagnostics);

}  // namespace proctor
