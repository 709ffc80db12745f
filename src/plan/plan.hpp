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
#include "plan/test_names.hpp"

namespace proctor {

struct PlannedStage {
  std::string name;
  const StageDefinition* definition = nullptr;
  std::string reason;
  bool named = false;         // selected by its exact name
  bool only_needed = false;   // planned only because another stage needs it
  std::vector<size_t> needs;  // indices into `Plan::stages`, all lower than this stage's
  std::vector<PlannedTest> tests;
  bool runs_whole = false;  // another stage needs it, so none of its cases is excluded
  bool ignores_waivers = false;
  std::vector<std::string> clusters;   // those of a fleet that it may go to, by preference
  std::optional<std::string> refusal;  // why no cluster of the executor can run it

  // Returns the total duration of the tests that are not skipped. A test without an estimate counts as the
  // mean of the others. Returns nothing if none of them has an estimate.
  std::optional<Seconds> estimate() const;
  // The same, with each duration multiplied by `gpus_taken`. Zero without an estimate.
  Seconds gpu_time() const;
};

// The stages and tests to run. A plan points into its catalog, which must outlive it.
struct Plan {
  struct LeftOut {
    std::string stage;
    std::string reason;
  };

  const Catalog* catalog = nullptr;
  std::vector<PlannedStage> stages;
  std::vector<std::string> partial_flags;
  std::vector<std::string> pytest_arguments;
  std::vector<std::string> excluded_names;  // of --exclude-test, as the lists spell them
  std::vector<std::string> notes;
  std::vector<LeftOut> not_here;
  // If true, a pytest process imports only the files of the planned entries, and not all those of its stage.
  bool imports_only_planned = false;

  bool full() const { return partial_flags.empty(); }
  // A disabled stage counts only if it was selected by its exact name.
  bool empty() const;
  // Stages without an estimate count as zero.
  Seconds gpu_time() const;
};

// Returns the waivers that can apply to the cases of a planned test, when it runs on this GPU.
CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu);
// The same, if the cases are known to have these ids. A suite's test is waived only by its exact name.
CaseWaivers case_waivers(const Plan& plan, size_t stage, const PlannedTest& test, const Gpu& gpu,
                         const std::vector<std::string>& ids);

// The entries of the stage, in any of its shards, that may share a process of this runner. The process
// imports the files of those that are not skipped.
std::vector<PlannedTest> process_neighbours(const Plan& plan, const StageDefinition& stage,
                                            const Runner& runner);

// Sets of entries, by the index of their stage in `Catalog::stages`.
using TestsByStage = std::map<size_t, std::set<std::string>>;

struct PlanInputs {
  SelectionFlags flags;
  std::vector<std::string> changed_paths;
  std::vector<Gpu> gpus;  // for --here and --any-gpu
  // A full run includes these tests, even if it does not select their stages.
  TestsByStage unwaived;
  // If true, the plan holds only the unwaived tests and the stages that they need.
  bool unwaived_alone = false;
  PathContext paths;  // for the names of tests
  // Tests that have not passed yet. The plan includes them, even if it does not select their stages.
  TestsByStage again;
  // If true, the plan holds only those tests and the stages that they need.
  bool again_alone = false;
};

Plan make_plan(const Catalog& catalog, const PlanInputs& inputs, Diagnostics& diagnostics);

}  // namespace proctor
