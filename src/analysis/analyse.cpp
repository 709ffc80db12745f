#include "analysis/analyse.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "analysis/branch_results.hpp"
#include "base/text.hpp"

namespace proctor {
namespace {

constexpr size_t k_most_named_cases = 5;
// If a test's known failure rate gives the observed failures with a lower probability than this, they are not
// treated as flakes.
constexpr double k_least_chance = 0.01;

// The probability of `failures` or more in `attempts`, given that there is at least one. The condition is
// needed because only tests that have failed are analysed.
double chance_of(size_t failures, size_t attempts, double rate) {
  double chance = 0;
  double log_term = static_cast<double>(attempts) * std::log1p(-rate);
  const double chance_of_any = -std::expm1(log_term);
  for (size_t count = 1; count <= attempts; ++count) {
    log_term +=
        std::log(static_cast<double>(attempts - count + 1) / static_cast<double>(count) * rate / (1 - rate));
    chance += count >= failures ? std::exp(log_term) : 0;
  }
  return chance / chance_of_any;
}

// Compares one failure with its test's history, to choose its label.
class FailureLabeller {
 public:
  FailureLabeller(std::string test, Observation failure, std::vector<Observation> history,
                  const TargetBranch& target, const OpenRuns& open_runs)
      : m_test(std::move(test)),
        m_failure(std::move(failure)),
        m_history(std::move(history)),
        m_target(target),
        m_open_runs(open_runs),
        m_is_branch_run(is_on_target(m_failure) &&
                        (m_failure.series == branch_name(target) || m_failure.series == m_failure.commit)) {
    std::erase_if(m_history, [&](const Observation& seen) {
      return (!seen.tested && !lifts_waiver_of(seen)) || is_of_other_branch(seen) || is_of_later_commit(seen);
    });
    std::ranges::sort(m_history, started_later);
    m_flakes = flakes_among([](const Observation&) { return true; });
    m_elsewhere = flakes_among([&](const Observation& seen) { return !is_of_this_change(seen); });
  }

  FailureAnalysis analyse(TestRef test) const {
    FailureAnalysis analysis{
        .test = test, .error = m_failure.error->text, .target = target_evidence(), .previous = previous()};
    analysis.flaky = flaky_evidence(analysis.target);
    analysis.label = label_of(analysis);
    if (analysis.label == FailureLabel::new_failure && analysis.target->awaited) {
      analysis.label = FailureLabel::unknown;
    }
    return analysis;
  }

 private:
  Similarity similarity(const Observation& other) const {
    if (!other.tested) {
      return Similarity::waived;
    }
    return other.failed && other.error ? compare_errors(*m_failure.error, *other.error) : Similarity::passed;
  }

  Comparison compare(const Observation& other) const {
    Comparison comparison{other.run, other.commit, similarity(other),
                          other.failed && other.error ? other.error->text : ""};
    if (comparison.result == Similarity::other_cases) {
      std::vector<std::string> cases;
      std::ranges::set_difference(m_failure.error->cases, other.error->cases, std::back_inserter(cases));
      comparison.new_cases = join_some(cases, k_most_named_cases);
    }
    return comparison;
  }

  // True if a test or case fails here that had a waiver in `other` and has none here.
  bool lifts_waiver_of(const Observation& other) const {
    const auto is_lifted = [&](const std::string& id) {
      return std::ranges::count(m_failure.waived, id) == 0 &&
             (id == m_test || std::ranges::binary_search(m_failure.error->cases, id));
    };
    return std::ranges::count(m_failure.waived, m_test) == 0 && std::ranges::any_of(other.waived, is_lifted);
  }

  bool is_on_target(const Observation& seen) const { return is_branch_result(seen, m_target); }
  bool is_of_other_branch(const Observation& seen) const {
    return !seen.branch.empty() && !m_failure.branch.empty() && seen.branch != m_failure.branch;
  }
  // A commit of the branch is not judged by what came after it, or by what a force push has taken away.
  bool is_of_later_commit(const Observation& seen) const {
    const bool is_of_branch = seen.series == m_failure.series || is_on_target(seen);
    return m_is_branch_run && (is_of_branch ? !is_in_change(seen.commit, m_target)
                                            : !seen.base.empty() && !is_in_change(seen.base, m_target));
  }
  // In a run of the branch itself, the change is its commit, with the commits that this merges.
  size_t oldest_age_of_change() const { return m_target.fork_age + (m_is_branch_run ? m_target.merged : 0); }

  const TargetBranch::Commit& commit_of(const Observation* seen) const {
    return m_target.commits.at(seen->commit);
  }
  size_t commits_behind(const Observation* seen) const {
    return std::max(commit_of(seen).age, m_target.fork_age) - m_target.fork_age;
  }

  size_t commits_unrun(const Observation* seen) const {
    const size_t age = commit_of(seen).age;
    const size_t apart = std::max(age, m_target.fork_age) - std::min(age, m_target.fork_age);
    if (m_is_branch_run && age > oldest_age_of_change()) {
      return age - oldest_age_of_change() - 1;
    }
    // On a commit of the target branch, the last commit is the change under test, so it is not counted.
    return apart > 0 && is_on_target(m_failure) ? apart - 1 : apart;
  }
  bool is_near(const Observation* seen) const { return commits_unrun(seen) <= k_most_unrun_commits; }

  // Returns the newest commit first. A run of the target branch itself is compared only with what came before
  // it.
  std::vector<const Observation*> target_results() const {
    std::vector<const Observation*> results;
    for (const Observation& seen : m_history) {
      if (is_on_target(seen) && (commit_of(&seen).in_change || !is_on_target(m_failure))) {
        results.push_back(&seen);
      }
    }
    std::ranges::stable_sort(results, {}, [&](const Observation* seen) { return commit_of(seen).age; });
    // Running a commit again must not clear it of blame. Outside the server, its own results count if there
    // are no others, because a developer may have just checked the branch out.
    const auto earlier = std::ranges::find_if(
        results, [&](const Observation* seen) { return commit_of(seen).age > oldest_age_of_change(); });
    if (m_is_branch_run && (earlier != results.end() || !m_failure.branch.empty())) {
      results.erase(results.begin(), earlier);
    }
    return results;
  }

  // A run that may yet show that an earlier commit has broken the test.
  std::optional<RunId> awaited_run(const Observation* nearest) const {
    for (const auto& [commit, run] : m_open_runs) {
      if (m_is_branch_run && is_in_change(commit, m_target)) {
        if (const size_t age = m_target.commits.at(commit).age;
            age > oldest_age_of_change() && age < commit_of(nearest).age) {
          return run;
        }
      }
    }
    return std::nullopt;
  }

  std::optional<TargetEvidence> target_evidence() const {
    const auto results = target_results();
    if (results.empty()) {
      return std::nullopt;
    }
    // Prefer a commit that the change contains, because the target may have fixed a fault that the change
    // inherited.
    const Observation* newest = results.front();
    auto nearest = std::ranges::find_if(results, [&](const auto* seen) { return commit_of(seen).in_change; });
    const bool has_near = nearest != results.end() && is_near(*nearest);
    const bool near_explains =
        has_near && (similarity(**nearest) == Similarity::same_error || lifts_waiver_of(**nearest));
    if (similarity(*newest) == Similarity::same_error && !near_explains) {
      nearest = results.begin();
    } else if (!has_near) {
      nearest = std::ranges::min_element(results, {}, [&](const auto* seen) { return commits_unrun(seen); });
    }
    TargetEvidence evidence{compare(**nearest), commits_behind(*nearest), commits_unrun(*nearest),
                            lifts_waiver_of(**nearest)};
    evidence.awaited = awaited_run(*nearest);
    if ((*nearest)->failed && similarity(*newest) == Similarity::passed) {
      evidence.passed_since = newest->run;
    }
    for (; nearest != results.end() && similarity(**nearest) == evidence.nearest.result; ++nearest) {
      if (++evidence.streak <= k_most_cited_runs) {
        evidence.runs.push_back((*nearest)->run);
      }
    }
    return evidence;
  }

  bool is_of_this_change(const Observation& seen) const {
    return seen.run == m_failure.run ||
           (!is_on_target(seen) && (seen.series == m_failure.series || same_sources(seen, m_failure)));
  }

  std::optional<Flakes> flakes_among(const std::function<bool(const Observation&)>& wanted) const {
    std::vector<Observation> chosen;
    std::ranges::copy_if(m_history, std::back_inserter(chosen), wanted);
    if (wanted(m_failure)) {
      chosen.push_back(m_failure);
    }
    return find_flakes(std::move(chosen));
  }

  size_t failures_like(const std::optional<Flakes>& flakes, Similarity wanted) const {
    size_t count = 0;
    for (size_t i = 0; flakes && i < flakes->failing.size(); ++i) {
      const Observation& seen = flakes->failing[i];
      const Similarity found =
          seen.run == m_failure.run
              ? Similarity::same_error
              : compare_errors(*m_failure.error, seen.error.value_or(ErrorFingerprint{}));
      count += found == wanted ? seen.failures : 0;
    }
    return count;
  }

  // Counts this change's attempts on the same sources, and those of its earlier runs for as long as each of
  // them failed with this error and had no pass.
  void count_attempts_here(FlakyEvidence& evidence) const {
    evidence.failures_here = m_failure.failures;
    evidence.attempts_here = m_failure.failures + m_failure.passes;
    bool in_streak = true;
    for (const Observation& seen : m_history) {
      if (!is_of_this_change(seen)) {
        continue;
      }
      in_streak = in_streak && seen.passes == 0 && similarity(seen) == Similarity::same_error;
      if (in_streak || same_sources(seen, m_failure)) {
        evidence.failures_here += seen.failures;
        evidence.attempts_here += seen.failures + seen.passes;
      }
    }
  }

  std::optional<FlakyEvidence> flaky_evidence(const std::optional<TargetEvidence>& target) const {
    if (!m_flakes) {
      return std::nullopt;
    }
    FlakyEvidence evidence{m_flakes->summary, failures_like(m_flakes, Similarity::same_error) > 0};
    count_attempts_here(evidence);
    if (const size_t known = failures_like(m_elsewhere, Similarity::same_error); known > 0) {
      // This is Laplace's estimate, because a few attempts say little about a rate.
      const double rate =
          static_cast<double>(known + 1) / static_cast<double>(m_elsewhere->summary.attempts + 2);
      evidence.too_often = chance_of(evidence.failures_here, evidence.attempts_here, rate) < k_least_chance;
      evidence.history = evidence.too_often ? m_elsewhere->summary : evidence.history;
    } else if (!m_target.commits.empty() && !is_on_target(m_failure) &&
               (!target || target->nearest.result != Similarity::same_error)) {
      const auto here = flakes_among([&](const Observation& seen) { return is_of_this_change(seen); });
      evidence.only_this_change = here && (evidence.same_error || !m_elsewhere);
      evidence.history = evidence.only_this_change ? here->summary : evidence.history;
    }
    return evidence;
  }

  std::optional<Comparison> previous() const {
    const Observation* found = nullptr;
    for (const Observation& seen : m_history) {
      const bool by_commit = m_is_branch_run && seen.commit != m_failure.commit;
      if (seen.series == m_failure.series && (by_commit || started_later(m_failure, seen)) &&
          (found == nullptr || (m_is_branch_run && commit_of(&seen).age < commit_of(found).age))) {
        found = &seen;
      }
    }
    return found == nullptr ? std::nullopt : std::optional(compare(*found));
  }

  bool flaked_in(RunId run) const {
    return m_flakes && std::ranges::count(m_flakes->failing, run, &Observation::run) > 0;
  }

  FailureLabel label_of(const FailureAnalysis& analysis) const {
    const auto& target = analysis.target;
    const auto& flaky = analysis.flaky;
    const auto ended = [&](Similarity way) { return target && target->nearest.result == way; };
    const bool near = target && target->commits_unrun <= k_most_unrun_commits;
    const bool is_inherited = target && m_target.commits.at(target->nearest.commit).in_change;
    if (is_inherited && target->waived) {
      return near ? FailureLabel::new_failure : FailureLabel::unknown;
    }
    // A test that once flaked may since have broken for good.
    if (ended(Similarity::same_error) && !flaked_in(target->nearest.run) && !flaked_in(m_failure.run)) {
      return near || !is_inherited ? FailureLabel::also_on_target : FailureLabel::unknown;
    }
    if (flaky && flaky->same_error && !flaky->only_this_change && !flaky->too_often) {
      return FailureLabel::flaky;
    }
    // The output does not show whether this is the known flake or a new error.
    if (failures_like(m_elsewhere, Similarity::unclear) > 0) {
      return FailureLabel::unknown;
    }
    const bool worked_on_target = ended(Similarity::passed) || ended(Similarity::other_cases) ||
                                  (target && flaky && flaky->too_often && flaked_in(target->nearest.run));
    return worked_on_target && near ? FailureLabel::new_failure : FailureLabel::unknown;
  }

  std::string m_test;
  Observation m_failure;
  std::vector<Observation> m_history;  // newest first
  const TargetBranch& m_target;
  const OpenRuns& m_open_runs;
  bool m_is_branch_run;  // the failure is in a run of the target branch itself
  std::optional<Flakes> m_flakes;
  std::optional<Flakes> m_elsewhere;  // the flakes outside this change
};

// This looks only at Proctor's own state and never at the output, because a test can print anything.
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

// The text by which failures are grouped. It is empty if the failure says too little, as a bare exit code or
// a timeout does.
std::string grouping_error(const TestRecord& test, const FailureAnalysis& analysis) {
  if (analysis.label == FailureLabel::infrastructure) {
    return analysis.error;
  }
  const Attempt& attempt = *test.representative_attempt();
  if (attempt.outcome == Outcome::timeout) {
    return "";
  }
  return attempt.error.empty() && !attempt.ran ? attempt.reason : attempt.error;
}

}  // namespace

void group_by_error(const RunRecord& run, FailuresAnalysed& analysed) {
  ErrorGrouping grouping;
  std::vector<std::vector<FailureAnalysis*>> sharing;
  for (FailureAnalysis& failure : analysed.failures) {
    if (const std::string error = grouping_error(run.test(failure.test), failure); !error.empty()) {
      // An infrastructure fault is never grouped with a test that prints the same text.
      const size_t index =
          grouping.group_of((failure.label == FailureLabel::infrastructure ? "fault\n" : "test\n") + error);
      sharing.resize(grouping.size());
      sharing[index].push_back(&failure);
    }
  }
  std::erase_if(sharing, [](const auto& members) { return members.size() < 2; });
  std::ranges::stable_sort(sharing, std::greater<>(), [](const auto& members) { return members.size(); });
  for (const auto& members : sharing) {
    ErrorGroup group{grouping_error(run.test(members.front()->test), *members.front())};
    for (FailureAnalysis* failure : members) {
      failure->group = analysed.groups.size();
      group.tests.push_back(failure->test);
    }
    analysed.groups.push_back(std::move(group));
  }
}

FailuresAnalysed analyse_failures(const RunRecord& run, bool sources_changed, const TargetBranch& target,
                                  const HistoryLookup& lookup, const OpenRuns& open_runs) {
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
        const FailureLabeller labeller(test.id, std::move(*seen), lookup(history_key(run, stage, test)),
                                       target, open_runs);
        analysed.failures.push_back(labeller.analyse({s, t}));
      }
    }
  }
  group_by_error(run, analysed);
  return analysed;
}

}  // namespace proctor
