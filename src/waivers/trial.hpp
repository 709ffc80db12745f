#pragma once

#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// One test that `waive verify` must run before a waiver line can be removed.
struct Trial {
  std::string stage;
  std::string test;      // its id in the plan
  bool inside = false;   // true if it is part of a larger entry, which may turn out not to hold it
  std::string obstacle;  // why it cannot run here; empty if it can
};

struct TrialPlan {
  Plan plan;
  std::vector<std::vector<Trial>> trials;  // for each waiver
};

// Plans the tests of these waivers in every stage that the waivers cover and that can run on `gpus`, along
// with the stages that those need. The caller must have removed the waivers from the catalog. Without `gpus`,
// the plan is for a cluster, and no stage is left out for its hardware.
TrialPlan plan_trials(const Catalog& catalog, const std::vector<Waiver>& waivers,
                      const std::optional<std::vector<Gpu>>& gpus, Diagnostics& diagnostics);

}  // namespace proctor
