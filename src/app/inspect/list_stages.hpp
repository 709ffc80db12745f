#pragma once

#include <vector>

#include "app/project.hpp"
#include "app/use_case.hpp"

namespace proctor {

struct StageListing {
  Catalog catalog;
  std::vector<size_t> test_counts;  // for each of the catalog's stages
};

// The use case of `stages`.
UseCaseResult<StageListing> list_stages(const Project& project, Diagnostics& diagnostics);

}  // namespace proctor
