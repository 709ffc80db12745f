#pragma once

#include <map>
#include <optional>

#include "app/project.hpp"
#include "app/use_case.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct StageListing {
  Catalog catalog;
  std::map<size_t, size_t> test_counts;   // of the listed stages, by their index in the catalog
  std::optional<UseCaseError> why_empty;  // set if the request's filters leave no stage
};

// The use case of `stages`.
UseCaseResult<StageListing> list_stages(const Project& project, const StagesRequest& request,
                                        Diagnostics& diagnostics);

}  // namespace proctor
