#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "plan/plan.hpp"
#include "waivers/effect.hpp"

namespace proctor {

// One test that `waive verify` must run before a waiver line can be removed.
struct Trial {
  std::string stage;
  std::string test;      // the entry that runs it
  std::string part;      // the waived part of a larger entry, which may turn out not to hold it; or empty
  std::string obstacle;  // why it cannot run here; empty if it can
  bool has_cases = false;
  // The entries that may share its process in an ordinary run, including itself, by stage. It is null if
  // there is no other.
  std::shared_ptr<const std::map<std::string, std::set<std::string>>> neighbours;
};

struct TrialPlan {
  Plan plan;
  std::vector<std::vector<Trial>> trials;  // for each waiver
};

enum class TrialExtent { entries, entries_and_neighbours };

// The flags that keep a verification to some stages. Each value is a list with commas, as for `run`.
struct TrialStages {
  std::vector<std::string> stage_list;
  std::vector<std::string> exclude_stage;
  std::vector<std::string> gpu_type;

  // Reports each value that matches no stage.
  void check(const Catalog& catalog, Diagnostics& diagnostics) const;
  // Returns the flag that leaves this stage out, or an empty text.
  std::string excluding_flag(const Catalog& catalog, const Stage& stage) const;
};

// Plans the whole entries of these waivers in every stage that the waivers cover and that can run on `gpus`,
// along with the stages that those need. The caller must have removed the waivers from the catalog. Without
// `gpus`, the plan is for a cluster, and no stage is left out for its hardware.
TrialPlan plan_trials(const Catalog& catalog, const std::vector<Waiver>& waivers,
                      const std::optional<std::vector<Gpu>>& gpus, const TrialStages& stages,
                      TrialExtent extent, Diagnostics& diagnostics);

}  // namespace proctor
