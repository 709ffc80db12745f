#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "evidence/affected.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct AffectedTest {
  std::string stage;
  std::string entry;
  std::string part;  // the file, in a split entry
  Dependence dependence;
  std::optional<RunId> observed_in;
};

struct AffectedTests {
  std::vector<std::string> paths;   // from the project's root
  std::vector<AffectedTest> tests;  // in the order of the stages and their lists
  size_t unaffected = 0;
};

// The use case of `affected`.
UseCaseResult<AffectedTests> find_affected(const Project& project, const AffectedRequest& request,
                                           Diagnostics& diagnostics);

}  // namespace proctor
