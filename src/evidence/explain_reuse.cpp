#include "evidence/explain_reuse.hpp"

#include <fmt/core.h>

#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_named_differences = 8;

std::string compare_with_last_proof(ReuseDecider& decider, TestRef test, const Fingerprint& now,
                                    ReuseExplanation& explanation) {
  const ReuseSources& sources = decider.sources();
  const auto last =
      sources.store.last_proof(decider.fingerprinter().subject(test), sources.policy.scope.owner);
  if (!last) {
    return "runs, because " + last.error().message;
  }
  if (!*last) {
    return "runs, because no stored run has a pass of it that can be reused";
  }
  const PastProof& past = **last;
  Terms terms = now.own;
  terms.insert(now.shared->terms.begin(), now.shared->terms.end());
  explanation.compared_with = past.run;
  explanation.terms = differing_terms(past.terms, without_values(std::move(terms)));
  if (past.files) {
    explanation.files = differences(*past.files, now.files);
  }
  std::vector<std::string> changes;
  changes.reserve(explanation.terms.size() + explanation.files.size());
  for (const std::string& term : explanation.terms) {
    changes.push_back(term + " changed");
  }
  for (const FileDifference& file : explanation.files) {
    const bool is_changed = file.kind == FileDifference::Kind::changed;
    changes.push_back(fmt::format("{} {}{}", file.path, is_changed ? "" : "was ", to_string(file.kind)));
  }
  if (changes.empty()) {
    return fmt::format("runs again, because its result in run {} cannot be dated or compared", past.run);
  }
  return fmt::format("runs again, because since run {} {}", past.run,
                     join_some(changes, k_most_named_differences));
}

std::string describe_unproven(const Unproven& unproven, const ReusePolicy& policy) {
  switch (unproven.cause) {
    case Unproven::Cause::failed:
      return fmt::format("it failed in run {}", unproven.run);
    case Unproven::Cause::unfinished:
      return fmt::format("run {} began it and has not finished it, so a case may have failed", unproven.run);
    case Unproven::Cause::too_old:
      return fmt::format("its result in run {} is older than reuse_days ({})", unproven.run,
                         policy.lifetime.count());
    case Unproven::Cause::lost_failure:
      return fmt::format("a failure since run {} may not have been stored", unproven.run);
    case Unproven::Cause::no_proof:
    case Unproven::Cause::unreadable:
      break;
  }
  return "the store cannot be read";
}

}  // namespace

std::string_view to_string(FileDifference::Kind kind) {
  return kind == FileDifference::Kind::added     ? "added"
         : kind == FileDifference::Kind::changed ? "changed"
                                                 : "removed";
}

ReuseExplanation explain_reuse(ReuseDecider& decider, TestRef test) {
  const ReuseDecider::Decision decision = decider.decide(test, ProbeTime::last);
  ReuseExplanation explanation{decision.forecast};
  const TestForecast& forecast = decision.forecast;
  std::string& sentence = explanation.sentence;
  if (forecast.waived) {
    sentence = "is skipped by its waiver";
  } else if (!decision.fingerprint) {
    sentence = "runs, and has no fingerprint, because " + forecast.doubt;
  } else if (forecast.reused) {
    sentence = fmt::format("is reused from run {}, with the outcome {}", forecast.proof->run,
                           to_string(forecast.proof->outcome));
  } else if (!decision.why_rebuilt.empty()) {
    sentence = "runs again, because " + decision.why_rebuilt;
  } else if (!decider.sources().can_run(*decider.sources().plan.stages[test.stage].definition)) {
    sentence = "is not reused, because this machine cannot run the stage";
  } else if (decision.unproven.cause != Unproven::Cause::no_proof) {
    sentence = "runs again, because " + describe_unproven(decision.unproven, decider.sources().policy);
  } else {
    sentence = compare_with_last_proof(decider, test, *decision.fingerprint, explanation);
  }
  return explanation;
}

LastObservation last_observation(ReuseDecider& decider, TestRef test) {
  return {.reach = decider.decide(test, ProbeTime::last).forecast.reach};
}

}  // namespace proctor
