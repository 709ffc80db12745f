#include "evidence/explain_reuse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "evidence/stage_inputs.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_named_differences = 8;

InputFiles digests_then(const std::vector<ObservedPath>& paths, const ObservedFiles& files) {
  std::map<std::string, FileDigest> digests;
  for (const ObservedPath& path : paths) {
    if (const InputFile* input = files.inputs.find(path.path);
        input != nullptr && path.use != ObservedPath::Use::made && path.use != ObservedPath::Use::replaced) {
      digests[input->path] = input->digest;
    }
  }
  for (size_t index = 0; index < files.further.size(); ++index) {
    digests[files.further[index].path] = files.further[index].digest;
  }
  const auto snapshot = std::make_shared<Snapshot>();
  for (const auto& [path, digest] : digests) {
    snapshot->files.push_back({path, digest});
  }
  return InputFiles(snapshot);
}

// The paths that the test looked at in that observation, and that are different now. Where the names in a
// folder have changed, it gives the files that came or went if it can tell them, and otherwise the folder.
std::vector<FileDifference> changes_since(ReuseDecider& decider, TestRef test,
                                          const StoredObservation& observation,
                                          const InputFiles& inputs_now) {
  const ReuseSources& sources = decider.sources();
  const auto paths = read_paths(sources.store.observations(), observation.paths);
  const auto files = sources.store.observations().files(observation);
  if (!paths || !files) {
    return {};
  }
  PathStates& states = decider.path_states(test.stage, ProbeTime::last);
  const std::vector<FileDifference> of_inputs = differences(files->inputs, inputs_now);
  std::map<std::string, FileDifference::Kind> changes;
  for (const auto& [path, kind] : differences(digests_then(*paths, *files), states.digests_of(*paths))) {
    const bool is_listing = path.ends_with('/');
    const std::string name = path.substr(0, path.size() - (is_listing ? 1 : 0));
    const bool is_cleared_cache =
        kind == FileDifference::Kind::removed &&
        std::ranges::binary_search(*paths, ObservedPath{name, ObservedPath::Use::cached});
    bool is_explained = is_cleared_cache || states.view().state(name).kind == PathState::Kind::awaited;
    for (const FileDifference& input : of_inputs) {
      if (is_listing && input.kind != FileDifference::Kind::changed && parent_path(input.path) == name) {
        changes[input.path] = input.kind;
        is_explained = true;
      }
    }
    if (!is_explained) {
      changes[path] = kind;
    }
  }
  const Catalog& catalog = *sources.plan.catalog;
  for (const StageDefinition* step :
       steps_without_outputs(catalog, *sources.plan.stages[test.stage].definition)) {
    const InputSelector selector(catalog, *step);
    for (const FileDifference& input : of_inputs) {
      if (selector.includes(input.path)) {
        changes[input.path] = input.kind;
      }
    }
  }
  std::vector<FileDifference> sorted;
  sorted.reserve(changes.size());
  for (const auto& [path, kind] : changes) {
    sorted.push_back({path, kind});
  }
  return sorted;
}

std::string describe_difference(const FileDifference& file) {
  if (file.path.ends_with('/')) {
    return fmt::format("the names in {} changed",
                       file.path == "./" ? "the project's folder" : printable_line(file.path));
  }
  const bool is_changed = file.kind == FileDifference::Kind::changed;
  return fmt::format("{} {}{}", file.path, is_changed ? "" : "was ", to_string(file.kind));
}

std::string compare_with_last_proof(ReuseDecider& decider, TestRef test,
                                    const ReuseDecider::Decision& decision, ReuseExplanation& explanation) {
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
  const Fingerprint& now = *decision.fingerprint;
  Terms terms = now.own;
  terms.insert(now.shared->terms.begin(), now.shared->terms.end());
  explanation.compared_with = past.run;
  explanation.terms = differing_terms(past.terms, without_values(std::move(terms)));
  const StoredObservation* observed =
      decision.observed ? decision.observed->last_pass(sources.policy.scope, "") : nullptr;
  if (observed != nullptr && observed->run == past.run && observed->doubt.empty()) {
    std::erase_if(explanation.terms, [&](const std::string& term) {
      return !decider.fingerprinter().is_in_key(*sources.plan.stages[test.stage].definition, term);
    });
    explanation.files = changes_since(decider, test, *observed, now.files);
  } else if (past.files) {
    explanation.files = differences(*past.files, now.files);
  }
  std::vector<std::string> changes;
  changes.reserve(explanation.terms.size() + explanation.files.size());
  for (const std::string& term : explanation.terms) {
    changes.push_back(term + " changed");
  }
  std::ranges::transform(explanation.files, std::back_inserter(changes), describe_difference);
  if (changes.empty()) {
    return decision.standing.miss("")
               ? fmt::format("runs again, because its pass in run {} was an observed one", past.run)
               : fmt::format("runs again, because its result in run {} cannot be dated or compared",
                             past.run);
  }
  return fmt::format("runs again, because since run {} {}", past.run,
                     join_some(changes, k_most_named_differences));
}

std::string describe_files(ReuseDecider& decider, const ReuseDecider::Decision& decision) {
  const ReuseSources& sources = decider.sources();
  std::vector<std::string> running;
  for (const ObservedPart& part : decision.observed->last_parts(sources.policy.scope)) {
    if (!decider.is_proven(decision, part)) {
      running.push_back(part.file());
    }
  }
  const TestForecast& forecast = decision.forecast;
  return running.empty()
             ? "; it is listed again, and only its new files run"
             : fmt::format("; {} of its {} files {} still proven, but not {}", forecast.proven_parts,
                           forecast.parts, forecast.proven_parts == 1 ? "is" : "are",
                           join_some(running, k_most_named_differences));
}

std::string describe_misses(const MissesByFile& misses) {
  constexpr size_t k_commit_digits = 7;
  const auto& [file, miss] = *misses.begin();
  const size_t others = file.empty() ? 0 : misses.size() - 1;
  return fmt::format(
      "; observation is turned off for {}, because reuse would have missed its failure in run {}{}{}{}",
      file.empty() ? "it" : printable_line(file), miss.run, miss.commit.empty() ? "" : " at ",
      miss.commit.substr(0, k_commit_digits),
      others == 0 ? "" : fmt::format(", and for {} more of its files", others));
}

// What the sentence adds for a test of an observed stage.
std::string describe_observation(ReuseDecider& decider, const ReuseDecider::Decision& decision,
                                 ReuseExplanation& explanation) {
  const TestForecast& forecast = decision.forecast;
  std::string text = !forecast.reused && forecast.proven_parts > 0 ? describe_files(decider, decision) : "";
  explanation.miss = decision.standing.miss("");
  if (explanation.miss) {
    return text + describe_misses(decision.standing.misses);
  }
  if (!decision.observed || forecast.waived) {
    return "";
  }
  if (forecast.reused && !forecast.proof->observed.empty()) {
    return "; nothing that it looked at has changed";
  }
  const StoredObservation* last = decision.observed->last_pass(decider.sources().policy.scope, "");
  if (last != nullptr && !last->doubt.empty()) {
    explanation.observation_doubt = last->doubt;
    text += fmt::format("; its stage's whole inputs count, because in run {} {}", last->run, last->doubt);
  }
  return text;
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
  } else if (forecast.reach == Reach::awaits_step) {
    sentence = "has read outputs of a step that runs again, and is reused if those come out the same";
  } else {
    sentence = compare_with_last_proof(decider, test, decision, explanation);
  }
  sentence += describe_observation(decider, decision, explanation);
  return explanation;
}

std::vector<LastObservation> last_observations(ReuseDecider& decider, TestRef test) {
  const ReuseDecider::Decision decision = decider.decide(test, ProbeTime::last);
  if (!decision.observed) {
    return {{.reach = decision.forecast.reach, .miss = decision.standing.miss("")}};
  }
  const ReuseScope& scope = decider.sources().policy.scope;
  const auto last_of = [&](const ObservedPart& part) {
    LastObservation last{.part = part.file(),
                         .reach = decision.observed->reach(scope, part.name),
                         .miss = decision.standing.miss(part.file())};
    if (last.miss) {
      last.reach = Reach::turned_off;
      return last;
    }
    const StoredObservation* stored = decision.observed->last_pass(scope, part.name);
    if (stored != nullptr && !stored->doubt.empty()) {
      last.observation_doubt = stored->doubt;
    } else if (stored != nullptr) {
      if (auto paths = read_paths(decider.sources().store.observations(), stored->paths)) {
        last.run = stored->run;
        last.paths = std::move(*paths);
      }
      if (last.reach == Reach::reached) {
        last.changes = changes_since(decider, test, *stored, decision.fingerprint->files);
      }
    }
    return last;
  };
  std::vector<LastObservation> all{last_of({})};
  std::ranges::transform(decision.observed->last_parts(scope), std::back_inserter(all), last_of);
  return all;
}

}  // namespace proctor
