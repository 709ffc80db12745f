#include "evidence/reuse_decider.hpp"
#include "evidence/stage_inputs.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace proctor {

bool ReuseDecider::has_unknown_outputs(size_t stage) const {
  const StageDefinition& definition = *m_sources.plan.stages[stage].definition;
  return definition.is_step() && !definition.outputs;
}

void ReuseDecider::step_finished(size_t step) {
  m_finished_steps[step] = true;
  m_fingerprinter.forget_builds();
  forget_paths();
}

std::vector<size_t> ReuseDecider::followers(size_t step) const {
  const std::vector<PlannedStage>& stages = m_sources.plan.stages;
  std::vector<bool> follows(stages.size());
  follows[step] = true;
  std::vector<size_t> found;
  for (size_t stage = step + 1; stage < stages.size(); ++stage) {
    follows[stage] = std::ranges::any_of(stages[stage].needs, [&](size_t need) { return follows[need]; });
    if (follows[stage] && m_sources.can_run(*stages[stage].definition)) {
      found.push_back(stage);
    }
  }
  return found;
}

ReuseDecider::Decision ReuseDecider::decide_alone(TestRef test, ProbeTime time) {
  const PlannedStage& planned = m_sources.plan.stages[test.stage];
  const StageDefinition& stage = *planned.definition;
  Decision decision{.forecast = {.waived = m_fingerprinter.is_waived(test)}};
  TestForecast& forecast = decision.forecast;
  auto taken = m_fingerprinter.take(test, time);
  if (const auto change = taken ? m_sources.inputs.change(stage) : taken.error().message) {
    forecast.doubt = *change;
    return decision;
  }
  forecast.fingerprint = taken->fingerprint.digest;
  const auto observed =
      is_observed(test) ? decide_by_observation(test, *taken, time, decision) : std::nullopt;
  decision.fingerprint = std::move(taken->fingerprint);
  ProofQuery query{forecast.fingerprint, std::move(taken->related)};
  const auto find = [&] {
    return find_proof(m_sources.store, m_sources.policy, query, m_sources.clock.wall_time());
  };
  if (observed) {
    forecast.proof = observed;
  } else if (const auto proof = find()) {
    forecast.proof = *proof;
  } else if (decision.unproven.cause == Unproven::Cause::no_proof) {
    decision.unproven = proof.error();
  }
  forecast.reused =
      forecast.proof && !forecast.waived && !planned.tests[test.test].must_run && m_sources.can_run(stage);
  if (decision.observed) {
    count_parts(test, decision);
    const StoredObservation* last = decision.observed->last_pass(m_sources.policy.scope, "");
    if (forecast.proof && !observed && last != nullptr) {
      forecast.proof->observation_doubt = last->doubt;
    }
  }
  if (!forecast.reused || !stage.outputs || stage.outputs->empty()) {
    return decision;
  }
  // An older run's outputs may do where the latest's do not, because outputs belong to one path.
  query.is_usable = [&](RunId run) {
    const auto usable = m_sources.inputs.check_outputs(stage, run, forecast.fingerprint);
    if (!usable && decision.why_rebuilt.empty()) {
      decision.why_rebuilt = usable.error().message;
    }
    return usable.has_value();
  };
  const auto with_outputs = find();
  forecast.reused = with_outputs.has_value();
  if (with_outputs) {
    forecast.proof = *with_outputs;
    decision.why_rebuilt.clear();
  }
  return decision;
}

std::vector<size_t> ReuseDecider::stages_to_predict(size_t stage) {
  if (!has_unknown_outputs(stage) || m_sources.plan.stages[stage].tests.empty() ||
      !decide_alone({stage, 0}, ProbeTime::after_needs).forecast.reused) {
    return {};
  }
  std::vector<size_t> stages = followers(stage);
  for (size_t other = 0; !stages.empty() && other < m_finished_steps.size(); ++other) {
    if (other != stage && !m_finished_steps[other] && has_unknown_outputs(other)) {
      stages.push_back(other);
    }
  }
  return stages;
}

bool ReuseDecider::would_run(size_t stage, ProbeTime time) {
  for (size_t test = 0; test < m_sources.plan.stages[stage].tests.size(); ++test) {
    if (!m_fingerprinter.is_waived({stage, test}) && decide_alone({stage, test}, time).forecast.runs()) {
      return true;
    }
  }
  return false;
}

std::optional<size_t> ReuseDecider::follower_with_work(size_t step, ProbeTime time) {
  const std::vector<size_t> own = followers(step);
  if (const auto busy = std::ranges::find_if(own, [&](size_t stage) { return would_run(stage, time); });
      busy != own.end()) {
    return *busy;
  }
  // Another step may be about to rebuild a follower's programs, which would change its fingerprints.
  for (size_t other = 0; !own.empty() && other < m_finished_steps.size(); ++other) {
    if (other == step || m_finished_steps[other] || !has_unknown_outputs(other)) {
      continue;
    }
    const std::vector<size_t> theirs = followers(other);
    if (const auto common = std::ranges::find_first_of(own, theirs);
        common != own.end() && would_run(other, time)) {
      return *common;
    }
  }
  return std::nullopt;
}

ReuseDecider::Decision ReuseDecider::decide(TestRef test, ProbeTime time) {
  Decision decision = decide_alone(test, time);
  if (!decision.forecast.reused || !has_unknown_outputs(test.stage)) {
    return decision;
  }
  if (const auto follower =
          follower_with_work(test.stage, time == ProbeTime::last ? time : ProbeTime::before_needs)) {
    decision.forecast.reused = false;
    decision.why_rebuilt = fmt::format("{} needs what it makes, and it declares no 'outputs'",
                                       m_sources.plan.stages[*follower].name);
  }
  return decision;
}

ReuseForecast ReuseDecider::forecast() {
  ReuseForecast forecast;
  for (size_t stage = 0; stage < m_sources.plan.stages.size(); ++stage) {
    auto& tests = forecast.stages.emplace_back();
    for (size_t test = 0; test < m_sources.plan.stages[stage].tests.size(); ++test) {
      tests.push_back(decide({stage, test}, ProbeTime::last).forecast);
    }
  }
  return forecast;
}

bool ReuseDecider::is_observed(TestRef test) {
  return m_fingerprinter.is_observed(*m_sources.plan.stages[test.stage].definition);
}

bool ReuseDecider::may_have_observations(TestRef test) {
  if (!m_has_observations) {
    m_has_observations = !m_sources.store.observations().is_empty();
  }
  return *m_has_observations && !m_sources.plan.stages[test.stage].definition->is_step();
}

ObservationStanding ReuseDecider::observation_standing(TestRef test) {
  return is_observed(test) ? find_standing(m_sources.store.observations(), m_sources.policy.scope,
                                           m_fingerprinter.test_name(test))
                           : ObservationStanding{};
}

// The steps come in the order in which they finish.
std::vector<ExpectedOutputs> ReuseDecider::expected_outputs(size_t stage, ProbeTime time) {
  std::vector<ExpectedOutputs> expected;
  if (time == ProbeTime::after_needs) {
    return expected;
  }
  const std::vector<PlannedStage>& stages = m_sources.plan.stages;
  const auto needed = definitions_within_reach(*m_sources.plan.catalog, *stages[stage].definition);
  for (size_t step = 0; step < stage; ++step) {
    const StageDefinition* definition = stages[step].definition;
    if (m_finished_steps[step] || !needed.contains(definition) || !definition->outputs ||
        definition->outputs->empty() || stages[step].tests.empty()) {
      continue;
    }
    const TestForecast forecast = decide_alone({step, 0}, time).forecast;
    expected.push_back({definition, forecast.reused ? std::optional(forecast.proof->run) : std::nullopt,
                        forecast.fingerprint});
  }
  return expected;
}

PathStates& ReuseDecider::path_states(size_t stage, ProbeTime time) {
  PathStates*& states = m_view_of_stage[{stage, time}];
  if (states != nullptr) {
    return *states;
  }
  const std::vector<ExpectedOutputs> expected = expected_outputs(stage, time);
  auto same = std::ranges::find_if(m_views, [&](const auto& view) { return view.first == expected; });
  if (same == m_views.end()) {
    same = m_views.emplace(
        m_views.end(), expected,
        std::make_unique<PathStates>(m_sources.inputs.view(expected), m_sources.store.observations(),
                                     all_outputs(*m_sources.plan.catalog)));
  }
  states = same->second.get();
  return *states;
}

void ReuseDecider::forget_paths() {
  m_view_of_stage.clear();
  m_views.clear();
}

ObservedProofs ReuseDecider::observed_proofs(TestRef test, const Fingerprinter::Taken& taken, ProbeTime time,
                                             Ages ages) {
  const WallTime since =
      ages == Ages::all ? WallTime() : m_sources.clock.wall_time() - m_sources.policy.lifetime;
  return {m_sources.store, taken, m_fingerprinter.keys(test, taken), path_states(test.stage, time), since};
}

std::optional<ReusedResult> ReuseDecider::decide_by_observation(TestRef test,
                                                                const Fingerprinter::Taken& taken,
                                                                ProbeTime time, Decision& decision) {
  const ObservationStanding& standing = decision.standing = observation_standing(test);
  TestForecast& forecast = decision.forecast;
  if (standing.counts_for_some_file()) {
    decision.observed = observed_proofs(test, taken, time, Ages::reusable);
  }
  if (!decision.observed || !standing.counts("")) {
    forecast.reach = standing.misses.empty() ? Reach::no_observation : Reach::turned_off;
    return std::nullopt;
  }
  const ObservedProofs& proofs = *decision.observed;
  forecast.reach = proofs.reach(m_sources.policy.scope, "");
  forecast.observed = proofs.holding(m_sources.policy.scope);
  auto proof = proofs.find(m_sources.policy, "", m_sources.clock.wall_time());
  if (!proof) {
    decision.unproven = proof.error();
    return std::nullopt;
  }
  return std::move(proof->result);
}

bool ReuseDecider::is_proven(const Decision& decision, const ObservedPart& part) const {
  return decision.observed && decision.standing.counts(part.file()) &&
         decision.observed->find(m_sources.policy, part.name, m_sources.clock.wall_time());
}

// The entry will be listed again, so its files may turn out to be others than these.
void ReuseDecider::count_parts(TestRef test, Decision& decision) {
  const PlannedStage& stage = m_sources.plan.stages[test.stage];
  const PlannedTest& planned = stage.tests[test.test];
  TestForecast& forecast = decision.forecast;
  const std::vector<ObservedPart> parts = decision.observed->last_parts(m_sources.policy.scope);
  forecast.parts = parts.size();
  if (forecast.reused) {
    forecast.proven_parts = parts.size();
  } else if (!forecast.waived && !planned.must_run && planned.repeats == 0 && may_reuse_parts(planned) &&
             m_sources.can_run(*stage.definition)) {
    forecast.proven_parts = static_cast<size_t>(
        std::ranges::count_if(parts, [&](const ObservedPart& part) { return is_proven(decision, part); }));
  }
}

}  // namespace proctor
