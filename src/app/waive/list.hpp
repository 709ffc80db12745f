#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "base/clock.hpp"
#include "base/commits.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

struct DatedWaiver {
  Waiver waiver;
  bool expired = false;
  // The commit that first waived the test, without its lines. It and `age` are empty if git has none.
  std::optional<FileCommit> added;
  std::optional<std::chrono::days> age;
};

struct WaiveListResult {
  std::vector<DatedWaiver> waivers;
  size_t total = 0;  // including the waivers that the filters left out
  std::string file;
};

// The use case of `waive list`.
UseCaseResult<WaiveListResult> waive_list(const Project& project, const WaiveListRequest& request,
                                          const Clock& clock, Diagnostics& diagnostics);

// Lists every waiver of one commit. The repository needs no working tree.
Result<std::vector<DatedWaiver>> waivers_of_commit(const std::string& repository, const std::string& commit,
                                                   const Clock& clock);

}  // namespace proctor
