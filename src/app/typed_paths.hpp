#pragma once

#include "app/project.hpp"
#include "plan/test_names.hpp"

namespace proctor {

// Returns the context in which the user's paths are read: the working directory and git's root. In an
// untrusted project, a path counts from the root alone, and nothing outside the checkout is examined.
PathContext path_context(const Project& project);

}  // namespace proctor
