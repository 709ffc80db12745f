#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// One run of a waived test that its line's removal depends on.
struct Trial {
  std::string stage;
  std::string test;      // its id in the plan
  bool inside = false;   // cut out of a wider entry, which may turn out not to hold it
  std::string obstacle;  // why this machine cannot try it
};

struct TrialPlan {
  Plan plan;
  std::vector<std::vector<Trial>> trials;  // for each waiver
};

// Plans the tests of these lines in every stage that the lines cover and these GPUs can serve, with the
// stages that those need. The catalog must no longer hold the lines. Without `gpus` it is for a cluster,
// which is asked for every stage.
TrialPlan plan_trials(const Catalog& catalog, const std::vector<Waiver>& waivers,
                      const std::optional<std::vector<Gpu>>& gpus, Diagnostics& diagnostics);

}  // namespace proctor
