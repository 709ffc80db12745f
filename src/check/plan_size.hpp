#pragma once

#include "base/diagnostics.hpp"
#include "catalog/catalog.hpp"

namespace proctor {

// Many stages may run one list, so small files can make a plan that fits in no memory. If the catalog's
// stages hold too many tests in all, this reports that and empties its lists, so that no command tries to
// plan them.
void limit_plan_size(Catalog& catalog, Diagnostics& diagnostics);

}  // namespace proctor
