#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/history.hpp"
#include "evidence/evidence.hpp"
#include "plan/plan.hpp"

namespace proctor {

// What a reuse key depends on besides the plan.
struct KeyInputs {
  // The commit and the uncommitted changes. Outside git this is empty, and no test has a key.
  std::string sources;
  const Inventory& inventory;
  // What the executor adds to the keys of a stage's tests. It returns nothing if their results must not be
  // reused.
  std::function<std::optional<std::vector<std::string>>(const StageDefinition&)> executor_terms;
  // Digests of the executables that the test would start right now.
  std::function<std::vector<std::string>(const PlannedStage&, const PlannedTest&)> programs;
};

// Finds reusable passes in the history. A test's key is a digest of the sources, its stage's and runner's
// definitions, the waivers that reach it, its floors, the GPUs' type and its executables.
class StoredEvidence final : public Evidence {
 public:
  StoredEvidence(const Plan& plan, KeyInputs inputs, History& history, const RunHeader& run)
      : m_plan(plan), m_inputs(std::move(inputs)), m_history(history), m_run(run) {}

  std::string key(TestRef ref) override;
  std::optional<RunId> reusable_pass(TestRef test) override;

 private:
  // Covers everything that cannot change during the run. Empty if the test has no key.
  std::string fixed_digest(const PlannedStage& stage, const PlannedTest& test) const;

  const Plan& m_plan;
  KeyInputs m_inputs;
  History& m_history;
  const RunHeader& m_run;
  std::map<const PlannedTest*, std::string> m_fixed_digests;
};

}  // namespace proctor
