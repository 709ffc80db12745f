#pragma once

// --any-gpu lets a stage's tests run on other GPUs than its own.

#include <vector>

#include "catalog/inventory.hpp"
#include "plan/test_filter.hpp"

namespace proctor {

// How well a machine suits a stage. The best comes first.
enum class MachineFit { as_defined, with_any_gpu, none };

MachineFit fit_of(const StageDefinition& stage, const std::vector<Gpu>& gpus);

// Returns the stage as --any-gpu runs it. If the machine cannot serve it as it is, it takes any GPU and any
// processor. It still needs as many GPUs and keeps its waivers, but the floors of its own type do not apply.
StageDefinition with_any_gpu(StageDefinition stage, const std::vector<Gpu>& gpus);

// Leaves each test of the GPU stages in one stage only, preferably one that the machine can serve and that
// does not skip it. A stage that loses all its tests is removed.
void keep_each_test_once(const Catalog& catalog, const std::vector<Gpu>& gpus, TestsOfStages& stages);

}  // namespace proctor
