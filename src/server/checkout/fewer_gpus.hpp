#pragma once

#include "catalog/catalog.hpp"

namespace proctor {

// True if the `resources` rules may give some test or case fewer GPUs in the stage `after` than the same test
// has in the stage `before`.
bool gives_fewer_gpus(const Catalog& old_catalog, const StageDefinition& before, const Catalog& new_catalog,
                      const StageDefinition& after);

}  // namespace proctor
