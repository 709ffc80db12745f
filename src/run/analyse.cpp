#include "run/analyse.hpp"

#include <algorithm>
#include <map>

namespace proctor {
namespace {

// One failure beside its test's history.
class Inquiry {
 public:
  Inquiry(Observation failure, std::vector<Observation> history, const TargetBranch& target)
      : m_failure(std::move(failure)), m_history(std::move(history)), m_target(target) {
    std::ranges::sort(m_history, started_later);
    auto all = m_history;
    all.push_back(m_failure);
    m_flakes = find_flakes(std::move(all));
  }

  FailureAnalysis conclude(TestRef test) const {
    FailureAnalysis analysis{.test = test,
                             .error = m_failure.error->text,
                             .target = target_evidence(),
                             .flaky = flaky_evidence(),
                             .previous = previous()};
    analysis.label = label_of(analysis);
    return analysis;
  }

 private:
  Likeness likeness(const Observation& other) const {
    return other.failed && other.error ? compare_errors(*m_failure.error, *other.error) : Likeness::passed;
  }

  Comparison compare(const Observation& other) const {
    return {other.run, other.commit, likeness(other), other.failed && other.error ? other.error->text : ""};
  }

  bool is_on_target(const Observation& seen) const {
    return seen.clean && m_target.commits.contains(seen.commit);
  }
  const TargetBranch::Commit& commit_of(const Observation* seen) const {
    return m_target.commits.at(seen->commit);
  }
  size_t commits_behind(const Observation* seen) const {
    return std::max(commit_of(seen).age, m_target.fork_age) - m_target.fork_age;
  }

  // Newest commit first. A run of the target branch itself is compared only with what came before it.
  std::vector<const Observation*> target_results() const {
    std::vector<const Observation*> results;
    for (const Observation& seen : m_history) {
      if (is_on_target(seen) && (commit_of(&seen).in_change || !is_on_target(m_failure))) {
        results.push_back(&seen);
      }
    }
    std::ranges::stable_sort(results, {}, [&](const Observation* seen) { return commit_of(seen).age; });
    return results;
  }

  std::optional<TargetEvidence> target_evidence() const {
    const auto results = target_results();
    if (results.empty()) {
      return std::nullopt;
    }
    // What the change was built on decides, since a fault that it inherited may have been mended since.
    const Observation* newest = results.front();
    auto nearest = std::ranges::find_if(results, [&](const auto* seen) { return commit_of(seen).in_change; });
    if (nearest == results.end() ||
        (likeness(**nearest) != Likeness::same_error &&
         (likeness(*newest) == Likeness::same_error || commits_behind(*nearest) > k_most_commits_behind))) {
      nearest = results.begin();
    }
    TargetEvidence evidence{compare(**nearest), commits_behind(*nearest)};
    if ((*nearest)->failed && !newest->failed) {
      evidence.passed_since = newest->run;
    }
    for (; nearest != results.end() && likeness(**nearest) == evidence.nearest.result; ++nearest) {
      if (++evidence.streak <= k_most_cited_runs) {
        evidence.runs.push_back((*nearest)->run);
      }
    }
    return evidence;
  }

  std::optional<FlakyEvidence> flaky_evidence() const {
    if (!m_flakes) {
      return std::nullopt;
    }
    const auto has_this_error = [&](const Observation& seen) {
      return seen.error && compare_errors(*m_failure.error, *seen.error) == Likeness::same_error;
    };
    const auto is_of_this_change = [&](const Observation& seen) {
      return seen.series == m_failure.series && !is_on_target(seen);
    };
    return FlakyEvidence{
        m_flakes->summary, std::ranges::any_of(m_flakes->failing, has_this_error),
        !m_target.commits.empty() && std::ranges::all_of(m_flakes->failing, is_of_this_change)};
  }

  std::optional<Comparison> previous() const {
    const auto found = std::ranges::find_if(m_history, [&](const Observation& seen) {
      return seen.series == m_failure.series && started_later(m_failure, seen);
    });
    return found == m_history.end() ? std::nullopt : std::optional(compare(*found));
  }

  bool flaked_in(RunId run) const {
    return m_flakes && std::ranges::count(m_flakes->failing, run, &Observation::run) > 0;
  }

  FailureLabel label_of(const FailureAnalysis& analysis) const {
    const auto& target = analysis.target;
    // A test that once flaked may since have broken for good.
    if (target && target->nearest.result == Likeness::same_error && !flaked_in(target->nearest.run) &&
        !flaked_in(m_failure.run)) {
      return FailureLabel::also_on_target;
    }
    if (analysis.flaky && analysis.flaky->same_error) {
      return FailureLabel::flaky;
    }
    const bool was_sound = target && (target->nearest.result == Likeness::passed ||
                                      target->nearest.result == Likeness::other_cases);
    return was_sound && target->commits_behind <= k_most_commits_behind ? FailureLabel::new_failure
                                                                        : FailureLabel::unknown;
  }

  Observation m_failure;
  std::vector<Observation> m_history;  // newest first
  const TargetBranch& m_target;
  std::optional<Flakes> m_flakes;
};

// From the machinery's own state alone: a test can print anything.
std::optional<std::string> infrastructure_fault(const TestRecord& test) {
  if (test.result.outcome != Outcome::not_run) {
    return std::nullopt;
  }
  if (test.result.refused) {
    return test.result.reason;
  }
  const bool lost = !test.attempts.empty() && test.attempts.back().outcome == Outcome::not_run;
  return lost ? std::optional(test.attempts.back().reason) : std::nullopt;
}

// Empty where the failure says too little to be shared, as a bare exit code or a timeout does.
std::string shareable_error(const TestRecord& test, const FailureAnalysis& analysis) {
  if (analysis.label == FailureLabel::infrastructure) {
    return analysis.error;
  }
  const Attempt& attempt = *test.telling_attempt();
  if (attempt.outcome == Outcome::timeout) {
    return "";
  }
  return attempt.error.empty() && !attempt.ran ? attempt.reason : attempt.error;
}

void group_by_error(const RunRecord& run, FailuresAnalysed& analysed) {
  std::map<std::pair<bool, std::string>, size_t> places;
  std::vector<std::vector<FailureAnalysis*>> sharing;
  for (FailureAnalysis& failure : analysed.failures) {
    if (const std::string error = shareable_error(run.test(failure.test), failure); !error.empty()) {
      const std::pair key(failure.label == FailureLabel::infrastructure, without_noise(error));
      const size_t place = places.emplace(key, sharing.size()).first->second;
      sharing.resize(places.size());
      sharing[place].push_back(&failure);
    }
  }
  std::erase_if(sharing, [](const auto& members) { return members.size() < 2; });
  std::ranges::stable_sort(sharing, std::greater<>(), [](const auto& members) { return members.size(); });
  for (const auto& members : sharing) {
    ErrorGroup group{shareable_error(run.test(members.front()->test), *members.front())};
    for (FailureAnalysis* failure : members) {
      failure->group = analysed.groups.size();
      group.tests.push_back(failure->test);
    }
    analysed.groups.push_back(std::move(group));
  }
}

}  // namespace

FailuresAnalysed analyse_failures(const RunRecord& run, bool sources_changed, const TargetBranch& target,
                                  const HistoryLookup& lookup) {
  FailuresAnalysed analysed{target.name};
  for (size_t s = 0; s < run.stages.size(); ++s) {
    const StageRecord& stage = run.stages[s];
    for (size_t t = 0; t < stage.tests.size(); ++t) {
      const TestRecord& test = stage.tests[t];
      if (auto fault = infrastructure_fault(test)) {
        analysed.failures.push_back({{s, t}, FailureLabel::infrastructure, std::move(*fault)});
      } else if (auto seen = is_failure(test.result.outcome) ? observe(run, stage, test) : std::nullopt;
                 seen && seen->error) {
        seen->clean = seen->clean && !sources_changed;
        const Inquiry inquiry(std::move(*seen), lookup(subject_of(run, stage, test)), target);
        analysed.failures.push_back(inquiry.conclude({s, t}));
      }
    }
  }
  group_by_error(run, analysed);
  return analysed;
}

}  // namespace proctor
