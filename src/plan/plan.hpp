#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/catalog.hpp"
#include "catalog/inventory.hpp"
#include "plan/selection_flags.hpp"
#include "plan/stage_tests.hpp"

namespace proctor {

struct PlannedStage {
  std::string name;
  const StageDefinition* definition = nullptr;
  std::string reason;
  bool named = false;         // asked for by its name
  bool only_needed = false;   // in the plan for another stage's sake alone
  std::vector<size_t> needs;  // places in the plan, all before this stage's
  std::vector<PlannedTest> tests;

  // Of the tests that run. One without an estimate counts as the mean of the others; nothing when none has
  // one.
  std::optional<Seconds> estimate() const;
};

// Points into the catalog that it was made from.
struct Plan {
  struct LeftOut {
    std::string stage;
    std::string reason;
  };

  const Catalog* catalog = nullptr;
  std::vector<PlannedStage> stages;
  std::vector<std::string> partial_flags;
  std::vector<std::string> notes;
  std::vector<LeftOut> not_here;

  bool full() const { return partial_flags.empty(); }
  // Disabled stages that nobody named do not count.
  bool empty() const;
  // As far as there are estimates.
  Seconds gpu_time() const;
};

// The waivers that can reach the cases inside a test of the plan, when it runs on a GPU of this architecture.
CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, std::optional<int> sm);

// Entries, by the place of their stage in the catalog.
using TestsByStage = std::map<size_t, std::set<std::string>>;

struct PlanInputs {
  SelectionFlags flags;
  std::vector<std::string> changed_paths;
  std::vector<Gpu> gpus;        // for --here
  TestsByStage unwaived;        // a full run takes these in, whether or not it selects their stages
  bool unwaived_alone = false;  // and nothing else but the stages that they need
};

Plan make_plan(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics);

}  // namespace proctor
