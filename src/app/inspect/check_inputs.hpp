#pragma once

#include "app/project.hpp"
#include "waivers/finding.hpp"

namespace proctor {

// Compares `inputs` and `outputs` with the checkout's files. Outside git, only the settings are compared.
Findings check_inputs(const Project& project, const Catalog& catalog);

}  // namespace proctor
