#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "app/planning.hpp"
#include "evidence/explain_reuse.hpp"
#include "evidence/reuse.hpp"
#include "inputs/checkout_inputs.hpp"

namespace proctor {

// Says what runs with --reuse-test would reuse. It reads the checkout once, runs nothing, and changes nothing
// in the store. The catalog, the inventory and the executor must outlive it.
class ReuseForecaster {
 public:
  // The inventory must hold the GPUs that the run would have. `within` is the RUN of `--reuse-test RUN`.
  ReuseForecaster(const Project& project, const Catalog& catalog, const Inventory& inventory,
                  const ExecutorType& executor, ReuseScope scope, const RunRecord* within = nullptr);
  ReuseForecaster(const Project& project, const Planning& planning, const ExecutorType& executor,
                  ReuseScope scope = {}, const RunRecord* within = nullptr)
      : ReuseForecaster(project, *planning.catalog, planning.inventory, executor, std::move(scope), within) {}

  // From now on the results come from this store, which knows the project under this name.
  void read_evidence_of(const std::string& state, const std::string& project) {
    m_state = state;
    m_policy.scope.project = project;
  }

  // Both take any plan of the catalog.
  ReuseForecast of(const Plan& plan);
  std::vector<ReuseExplanation> explain(const Plan& plan, const std::vector<TestRef>& tests);
  // Passes each of the plan's tests to `visit`. If the store changes meanwhile, it starts again.
  void visit_observations(const Plan& plan,
                          const std::function<void(TestRef, const LastObservation&)>& visit);

 private:
  void with_decider(const Plan& plan, const std::function<void(ReuseDecider&)>& work);

  std::string m_state;
  const Inventory& m_inventory;
  const ExecutorType& m_executor;
  ReusePolicy m_policy;
  CheckoutInputs m_inputs;
};

}  // namespace proctor
