// The part of RunObservations that decides what a finished test has proven.

#include <fmt/core.h>

#include <algorithm>

#include "evidence/run_observations.hpp"
#include "evidence/stage_inputs.hpp"

namespace proctor {
namespace {

constexpr const char* k_not_reported = "a part of it ran without being observed";

// The digests that `inputs` does not have already.
InputFiles beyond(const InputFiles& digests, const InputFiles& inputs) {
  const auto snapshot = std::make_shared<Snapshot>();
  for (size_t index = 0; index < digests.size(); ++index) {
    const InputFile* same = inputs.find(digests[index].path);
    if (same == nullptr || same->digest != digests[index].digest) {
      snapshot->files.push_back(digests[index]);
    }
  }
  return InputFiles(snapshot);
}

}  // namespace

struct RunObservations::Ending {
  TestRef test;
  const Taken& taken;
  ObservationKey key;
  WallTime started;
  bool has_passed = false;
  Running& running;
  PathStates& states;
  Conclusion conclusion;
  std::vector<ObservedPath> of_reused;  // the paths of the files that did not run
  std::optional<Unobserved> of_files;   // why the files do not add up to an observation of the entry
};

// Such a failure could not end a pass that was not stored yet.
bool RunObservations::has_failed_elsewhere(const std::string& mark, WallTime since) const {
  bool has_failed = false;
  const auto read = sources().store.visit_results(mark, [&](const StoredResult& result) {
    has_failed = result.time >= since && result.run != m_record.header.id;
    return !has_failed && result.time >= since;
  });
  return has_failed || !read;
}

bool RunObservations::has_passed_file(TestRef test, const File& file) const {
  return std::ranges::all_of(file.parts, [&](size_t part) {
    const auto attempts = m_record.test(test).attempts_at(part);
    return !attempts.empty() && std::ranges::all_of(attempts, [](const Attempt& attempt) {
      return attempt.outcome == Outcome::passed;
    });
  });
}

tl::expected<NewObservation, Unobserved> RunObservations::observe(
    const Ending& ending, const std::string& part, const std::vector<const ObservedAccess*>& observations,
    const std::vector<ObservedPath>& of_reused) {
  const StageDefinition& stage = *sources().plan.stages[ending.test.stage].definition;
  auto paths = seen_paths(observations, ending.states.view(), [&](const std::string& path) {
    return !is_own_file(*sources().plan.catalog, path) ||
           ending.taken.fingerprint.files.find(path) != nullptr;
  });
  if (!paths) {
    return tl::unexpected(paths.error());
  }
  if (const auto tie = m_decider.fingerprinter().obstacle_to_observing(stage, planned(ending.test))) {
    return tl::unexpected(Unobserved{Unobserved::Cause::doubt, *tie});
  }
  paths->insert(paths->end(), of_reused.begin(), of_reused.end());
  std::ranges::sort(*paths);
  paths->erase(std::ranges::unique(*paths).begin(), paths->end());
  const auto state = ending.states.state_of(*paths);
  if (!state) {
    return tl::unexpected(Unobserved{Unobserved::Cause::doubt, state.error().message});
  }
  StoredObservation stored{.key = ending.key.digest, .part = part, .passed = true, .state = *state};
  stored.fingerprint = observed_fingerprint(stored);
  const InputFiles& inputs = ending.taken.fingerprint.files;
  InputFiles further = beyond(ending.states.digests_of(*paths), inputs);
  return NewObservation{ending.key.subject, std::move(stored), std::move(*paths), inputs, std::move(further)};
}

ObservedPart RunObservations::conclude_file(Ending& ending, const std::string& path, const File& file) {
  Conclusion& conclusion = ending.conclusion;
  if (const auto reused = ending.running.reused.find(path); reused != ending.running.reused.end()) {
    const auto& [observation, proven] = reused->second;
    const auto paths = read_paths(sources().store.observations(), observation.paths);
    if (paths && ending.states.match(observation) == Match::holds) {
      ending.of_reused.insert(ending.of_reused.end(), paths->begin(), paths->end());
    } else {
      ending.of_files = {Unobserved::Cause::change,
                         fmt::format("what {} had looked at changed during the run", path)};
    }
    conclusion.oldest = std::min(conclusion.oldest.value_or(proven), proven);
    if (ending.has_passed) {
      conclusion.holding.push_back(observation.fingerprint);
    }
    return {file.name, observation.fingerprint};
  }
  std::vector<const ObservedAccess*> observations;
  for (const size_t part : file.parts) {
    for (auto [one, end] = ending.running.observations.equal_range(part); one != end; ++one) {
      observations.push_back(&one->second);
    }
  }
  if (observations.empty()) {
    ending.of_files = ending.of_files.value_or(Unobserved{Unobserved::Cause::doubt, k_not_reported});
    return {file.name};
  }
  if (!has_passed_file(ending.test, file) || !ReuseDecider::may_reuse_parts(planned(ending.test)) ||
      has_failed_elsewhere(ending.key.failure_mark_in(path), ending.started) ||
      has_failed_elsewhere(ending.key.failure_mark_in(""), ending.started)) {
    return {file.name};
  }
  auto observed = observe(ending, file.name, observations);
  if (!observed) {
    return {file.name};
  }
  Fingerprint fingerprint = ending.taken.fingerprint;
  fingerprint.digest = observed->observation.fingerprint;
  conclusion.part_proofs.push_back({term_value({ending.key.subject, path}),
                                    fingerprint,
                                    {.run = m_record.header.id,
                                     .time = ending.started,
                                     .has_several_cases = true,
                                     .whole = ending.taken.fingerprint.digest}});
  conclusion.observations.push_back(std::move(*observed));
  return {file.name, fingerprint.digest};
}

void RunObservations::conclude_entry(Ending& ending, std::vector<ObservedPart> parts) {
  const bool has_passed = ending.has_passed;
  std::vector<const ObservedAccess*> observations;
  for (const auto& [part, observation] : ending.running.observations) {
    observations.push_back(&observation);
  }
  auto observed = observe(ending, "", observations, ending.of_reused);
  const auto refuse = [&](Unobserved why) {
    if (observed || why.cause == Unobserved::Cause::change) {
      observed = tl::unexpected(std::move(why));
    }
  };
  if (!ending.running.observations.contains(0)) {
    refuse({Unobserved::Cause::doubt, k_not_reported});
  }
  if (ending.of_files) {
    refuse(*ending.of_files);
  }
  if (has_passed && has_failed_elsewhere(ending.key.failure_mark(), ending.started)) {
    refuse({ending.running.reused.empty() ? Unobserved::Cause::doubt : Unobserved::Cause::change,
            "it failed in another run meanwhile"});
  }
  Conclusion& conclusion = ending.conclusion;
  if (observed) {
    conclusion.fingerprint = observed->observation.fingerprint;
    conclusion.holding.push_back(conclusion.fingerprint);
    observed->observation.passed = has_passed;
    observed->observation.parts = std::move(parts);
    conclusion.observations.push_back(std::move(*observed));
  } else if (observed.error().cause == Unobserved::Cause::change) {
    conclusion.doubt = observed.error().reason;
  } else if (has_passed) {
    const InputFiles none(std::make_shared<const Snapshot>());
    StoredObservation doubt{
        .key = ending.key.digest,
        .fingerprint = ending.running.reused.empty() ? "" : ending.taken.fingerprint.digest,
        .passed = true,
        .doubt = observed.error().reason,
        .parts = std::move(parts)};
    conclusion.observations.push_back({ending.key.subject, std::move(doubt), {}, none, none});
  }
}

RunObservations::Conclusion RunObservations::conclude(TestRef test, const Taken& taken, bool has_passed,
                                                      WallTime started) {
  Running& running = m_tests[{test.stage, test.test}];
  const ObservationStanding standing = m_decider.observation_standing(test);
  if (running.reused.empty() && !standing.counts_for_some_file()) {
    return {};
  }
  m_decider.forget_paths();
  Ending ending{test,       taken,   m_decider.fingerprinter().keys(test, taken).front(),      started,
                has_passed, running, m_decider.path_states(test.stage, ProbeTime::after_needs)};
  if (!standing.counts("")) {
    ending.of_files = {Unobserved::Cause::doubt, "observation was turned off for a part of it"};
  } else if (running.before) {
    ending.conclusion.holding = running.before->holding(sources().policy.scope);
  }
  std::vector<ObservedPart> parts;
  if (planned(test).runner->kind.has_node_ids) {
    for (const auto& [path, file] : files_of(m_record.test(test).parts)) {
      parts.push_back(conclude_file(ending, path, file));
    }
  }
  conclude_entry(ending, std::move(parts));
  std::vector<std::string>& holding = ending.conclusion.holding;
  std::ranges::sort(holding);
  holding.erase(std::ranges::unique(holding).begin(), holding.end());
  return std::move(ending.conclusion);
}

}  // namespace proctor
