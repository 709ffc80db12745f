#pragma once

#include <string>

#include "app/project.hpp"

namespace proctor {

// Disables the stages that `base` has disabled since the branch left it, and enables those that it has
// enabled. A stage whose `disabled` the branch itself has changed keeps the branch's value.
void apply_base_maintenance(const Project& project, const std::string& base, Catalog& catalog,
                            Diagnostics& diagnostics);

}  // namespace proctor
