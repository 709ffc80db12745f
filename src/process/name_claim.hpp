#pragma once

#include <string>

#include "base/descriptor.hpp"
#include "base/result.hpp"

namespace proctor {

// Holds a name in the kernel's abstract socket namespace until the descriptor is closed. The descriptor is
// empty if another process holds the name. Nobody can delete such a claim, and it ends with its process.
Result<Descriptor> claim_name(const std::string& name);

}  // namespace proctor
