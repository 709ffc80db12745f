#pragma once

// The use cases of `init` and `import`. They write no file if there is an error in the input.

#include "app/import_project.hpp"
#include "app/use_case.hpp"
#include "options/setup_commands.hpp"

namespace proctor {

struct CreatedProject {
  Scaffold scaffold;
  bool in_working_directory = false;
  // Present if an earlier import was brought up to date. The scaffold then holds only the files that change.
  std::optional<std::vector<ImportDifference>> differences;
};

UseCaseResult<CreatedProject> create_project(const InitProjectRequest& request, Diagnostics& diagnostics);
UseCaseResult<CreatedProject> create_project(const ImportProjectRequest& request, Diagnostics& diagnostics);

}  // namespace proctor
