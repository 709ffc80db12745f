#pragma once

#include "server/checkout/preparation.hpp"

namespace proctor {

// Adjusts a planned run to the gate, and fills in `prepared.gate` and `prepared.forecast`. If the adjusted
// plan has errors, this removes `prepared.planning`.
void apply_gate(Preparation& prepared, const Catalog& target, const RunOptions& options,
                const GateQuery& query, const PlanTools& tools);

}  // namespace proctor
