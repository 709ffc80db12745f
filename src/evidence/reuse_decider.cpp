#include "evidence/reuse_decider.hpp"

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
  decision.fingerprint = std::move(taken->fingerprint);
  ProofQuery query{forecast.fingerprint, std::move(taken->of_entry)};
  const auto find = [&] {
    return find_proof(m_sources.store, m_sources.policy, query, m_sources.clock.wall_time());
  };
  const auto proof = find();
  if (!proof) {
    decision.unproven = proof.error();
    return decision;
  }
  forecast.proof = *proof;
  forecast.reused = !forecast.waived && !planned.tests[test.test].must_run && m_sources.can_run(stage);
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

}  // namespace proctor
