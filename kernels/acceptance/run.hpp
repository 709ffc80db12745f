#pragma once

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

// Runs every check on all visible GPUs, prints the report, and also writes it into PROCTOR_OUTPUT if that is
// set.
Report accept_node();

}  // namespace kernels::acceptance
