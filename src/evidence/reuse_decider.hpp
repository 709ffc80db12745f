#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.hpp"
#include "evidence/fingerprinter.hpp"
#include "evidence/observed_proofs.hpp"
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
    ObservationStanding standing;
    std::optional<ObservedProofs> observed;  // set if its standing counts for some file
  };
  // Which stored observations are compared with the checkout.
  enum class Ages { reusable, all };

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

  bool is_observed(TestRef test);
  // Also true if the stage is not observed now, but may have been.
  bool may_have_observations(TestRef test);
  ObservationStanding observation_standing(TestRef test);
  ObservedProofs observed_proofs(TestRef test, const Fingerprinter::Taken& taken, ProbeTime time, Ages ages);
  // The checkout as the stage will find it. The result is valid until `forget_paths`.
  PathStates& path_states(size_t stage, ProbeTime time);
  // True if a run would not run this file of the split entry again, unless the entry must run.
  bool is_proven(const Decision& decision, const ObservedPart& part) const;
  // Call it when a process may have changed a file that git ignores.
  void forget_paths();
  // A waiver of the entry is about all its files together.
  static bool may_reuse_parts(const PlannedTest& test) { return !test.waiver && test.device_waivers.empty(); }

  const ReuseSources& sources() const { return m_sources; }
  Fingerprinter& fingerprinter() { return m_fingerprinter; }

 private:
  // Leaves open whether a step with unknown outputs has to run for its followers.
  Decision decide_alone(TestRef test, ProbeTime time);
  // Returns the observed proof, if one holds.
  std::optional<ReusedResult> decide_by_observation(TestRef test, const Fingerprinter::Taken& taken,
                                                    ProbeTime time, Decision& decision);
  void count_parts(TestRef test, Decision& decision);
  std::vector<ExpectedOutputs> expected_outputs(size_t stage, ProbeTime time);
  bool would_run(size_t stage, ProbeTime time);
  // Returns a stage that needs the step's files.
  std::optional<size_t> follower_with_work(size_t step, ProbeTime time);

  ReuseSources m_sources;
  Fingerprinter m_fingerprinter;
  std::vector<bool> m_finished_steps = std::vector<bool>(m_sources.plan.stages.size());
  std::optional<bool> m_has_observations;
  std::vector<std::pair<std::vector<ExpectedOutputs>, std::unique_ptr<PathStates>>> m_views;
  std::map<std::pair<size_t, ProbeTime>, PathStates*> m_view_of_stage;
};

}  // namespace proctor
