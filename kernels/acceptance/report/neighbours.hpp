// The rule that replaces performance floors: a GPU or a link fails if it is far behind its neighbours.
//
// The neighbours of a GPU are the GPUs of its model. Those of a pair are the pairs with the same models and
// the same path. The measure is the fastest neighbour, because a median would hide a fault that slows half of
// them, and noise makes hardware slower, never faster.
#pragma once

#include "acceptance/report/report.hpp"

namespace kernels::acceptance {

inline constexpr double k_least_share = 0.75;
// What crosses PCIe also depends on the host, and varies more. A link at half its width or rate still fails.
inline constexpr double k_least_share_over_pcie = 0.6;

// Returns a fault for each speed that is too low, and a note for each GPU and pair with no neighbour.
Findings judge_speeds(const Report& report);

// If the faults of several pairs all involve one GPU, returns a fault that names it.
Findings find_common_gpu(const Findings& findings);

}  // namespace kernels::acceptance
