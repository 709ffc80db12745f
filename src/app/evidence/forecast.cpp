#include "app/evidence/forecast.hpp"

#include "executor/common/machine_use.hpp"
#include "plan/hardware.hpp"
#include "store/evidence_table.hpp"

namespace proctor {

ReuseForecaster::ReuseForecaster(const Project& project, const Catalog& catalog, const Inventory& inventory,
                                 const ExecutorType& executor, ReuseScope scope, const RunRecord* within)
    : m_state(project.state),
      m_inventory(inventory),
      m_executor(executor),
      m_policy(reuse_policy(catalog, std::move(scope), within)),
      m_inputs({.root = project.root,
                .state = project.state,
                .untrusted = project.untrusted,
                .watch = false,
                .stands_in = project.untrusted,
                .owner = m_policy.scope.owner,
                .trusted = m_policy.scope.trusted},
               catalog, executor) {
  if (m_policy.scope.project.empty()) {
    m_policy.scope.project = m_inputs.project();
  }
}

void ReuseForecaster::with_decider(const Plan& plan, const std::function<void(ReuseDecider&)>& work) {
  const auto can_run = [&](const StageDefinition& stage) {
    return !stage.disabled &&
           !(m_executor.info().remote ? m_executor.route(plan.catalog->config, stage).refusal
                                      : shortfall(stage, m_inventory.gpus));
  };
  const Inventory inventory = inventory_for_evidence(m_executor, m_inventory);
  read_evidence(m_state, m_policy.scope.project, [&](EvidenceStore& store) {
    ReuseDecider decider({plan, inventory, m_inputs, store, system_clock(), m_policy, can_run});
    work(decider);
  });
}

ReuseForecast ReuseForecaster::of(const Plan& plan) {
  ReuseForecast forecast;
  with_decider(plan, [&](ReuseDecider& decider) { forecast = decider.forecast(); });
  return forecast;
}

std::vector<ReuseExplanation> ReuseForecaster::explain(const Plan& plan, const std::vector<TestRef>& tests) {
  std::vector<ReuseExplanation> explanations;
  with_decider(plan, [&](ReuseDecider& decider) {
    explanations.clear();
    for (const TestRef test : tests) {
      explanations.push_back(explain_reuse(decider, test));
    }
  });
  return explanations;
}

void ReuseForecaster::visit_observations(const Plan& plan,
                                         const std::function<void(TestRef, const LastObservation&)>& visit) {
  with_decider(plan, [&](ReuseDecider& decider) {
    for (size_t stage = 0; stage < plan.stages.size(); ++stage) {
      for (size_t test = 0; test < plan.stages[stage].tests.size(); ++test) {
        for (const LastObservation& last : last_observations(decider, {stage, test})) {
          visit({stage, test}, last);
        }
      }
    }
  });
}

}  // namespace proctor
