#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "evidence/fingerprinter.hpp"
#include "evidence/reuse_rule.hpp"

namespace proctor {

// What decisions about reuse are made from.
struct ReuseSources {
  const Plan& plan;
  const Inventory& inventory;
  TestInputs& inputs;
  EvidenceStore& store;
  const Clock& clock;
  ReusePolicy policy;
  // False for a stage that cannot run here, and so needs nothing built.
  std::function<bool(const StageDefinition&)> can_run;
};

// Decides which tests of a plan need not run. It changes nothing, so `plan`, `why` and a run all use it.
class ReuseDecider {
 public:
  struct Decision {
    TestForecast forecast;
    std::optional<Fingerprint> fingerprint;
    Unproven unproven;  // if there is a fingerprint, but no proof
    // Why a step runs although it has a proof.
    std::string why_rebuilt;
  };

  explicit ReuseDecider(ReuseSources sources)
      : m_sources(std::move(sources)),
        m_fingerprinter(m_sources.plan, m_sources.inventory, m_sources.inputs) {}

  // `time` says which answers of the probes count. With `after_needs`, the stages that follow a step are
  // judged by their answers `before_needs`.
  Decision decide(TestRef test, ProbeTime time);
  ReuseForecast forecast();

  // The stages that can run here and need the step, directly or not.
  std::vector<size_t> followers(size_t step) const;
  // The stages whose probes must have answered `before_needs` when this one is decided.
  std::vector<size_t> stages_to_predict(size_t stage);
  // True for a step that has no `outputs`, so that only running it gives its followers what they need.
  bool has_unknown_outputs(size_t stage) const;
  // Call it when a step has finished, whether or not it ran.
  void step_finished(size_t step);

  const ReuseSources& sources() const { return m_sources; }
  Fingerprinter& fingerprinter() { return m_fingerprinter; }

 private:
  // Leaves open whether a step with unknown outputs has to run for its followers.
  Decision decide_alone(TestRef test, ProbeTime time);
  bool would_run(size_t stage, ProbeTime time);
  // Returns a stage that needs the step's files.
  std::optional<size_t> follower_with_work(size_t step, ProbeTime time);

  ReuseSources m_sources;
  Fingerprinter m_fingerprinter;
  std::vector<bool> m_finished_steps = std::vector<bool>(m_sources.plan.stages.size());
};

}  // namespace proctor
