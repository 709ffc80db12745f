#include "server/watch/breakages.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "report/terminal.hpp"

namespace proctor {
namespace {

// For this long after its end, pull requests on an older base may still meet a breakage.
constexpr std::chrono::days k_breakage_retention{30};
// Reading a commit's fingerprint takes a checkout, which does not pay in a very short or a very long range.
constexpr size_t k_fewest_fingerprinted = 4;
constexpr size_t k_most_fingerprinted = 200;
constexpr const char* k_not_searched = "none";

bool is_new(const TestStanding& standing) {
  return !standing.failures.empty() && std::ranges::all_of(standing.failures, [](const BranchFailure& one) {
    return one.breakage.empty();
  });
}

bool is_worth_searching(const Breakage& breakage, const BranchTests& tests, const CommitLine& line) {
  const BranchFailure& first = breakage.failures.front();
  const auto found = std::ranges::find(tests.tests, first.key, &TestStanding::key);
  if (found == tests.tests.end()) {
    return false;
  }
  // Once the test is waived, its culprit is still of use, but a mere confirmation is not.
  const TestedAt& end = breakage.commits.size() > 1 ? found->passed : found->cleared;
  return end.commit.empty() ||
         std::pair(line.position(end.commit), end.run) < std::pair(line.position(first.commit), first.run);
}

void release_failures(BranchTests& tests, const std::string& breakage) {
  for (TestStanding& standing : tests.tests) {
    for (BranchFailure& failure : standing.failures) {
      failure.breakage = failure.breakage == breakage ? "" : failure.breakage;
    }
  }
}

// If a probe has passed where the test failed, that failure was chance, and the next one is new.
void discount_chance_failure(const Breakage& breakage, BranchTests& tests) {
  const BranchFailure& first = breakage.failures.front();
  const bool has_passed = std::ranges::any_of(breakage.probes, [&](const Breakage::Probe& probe) {
    return probe.commit == first.commit && std::ranges::count(probe.outcomes, ProbeOutcome::passed) > 0;
  });
  const auto test = std::ranges::find(tests.tests, first.key, &TestStanding::key);
  if (has_passed && test != tests.tests.end() && test->failures.size() > 1 &&
      test->failures.front().breakage == breakage.id) {
    test->passed = {first.commit, first.run};
    test->cleared = test->passed;
    test->failures.erase(test->failures.begin());
  }
}

using FailingTests = std::vector<TestStanding*>;

// Groups the tests that began to fail in the same range with the same error. The largest group comes first,
// and in each group the cheapest test.
std::vector<FailingTests> group_failing_tests(FailingTests tests) {
  std::ranges::stable_sort(tests, {}, [](const TestStanding* test) { return test->failures.front().cost; });
  std::map<std::tuple<std::string, std::string, bool, std::string>, size_t> numbers;
  std::vector<FailingTests> groups;
  for (TestStanding* test : tests) {
    const BranchFailure& first = test->failures.front();
    const auto [number, is_first] = numbers.try_emplace(
        {test->passed.commit, first.commit, test->key.test.empty(), without_noise(first.error.text)},
        groups.size());
    (is_first ? groups.emplace_back() : groups[number->second]).push_back(test);
  }
  std::ranges::stable_sort(groups, std::greater{}, [](const FailingTests& group) { return group.size(); });
  return groups;
}

// Returns no commit if there is nothing to find out.
std::vector<BisectCommit> commits_to_search(const TestStanding& test, const CommitLine& line,
                                            const Repository& repository) {
  const auto good = line.position(test.passed.commit);
  const auto bad = line.position(test.failures.front().commit);
  std::vector<BisectCommit> commits;
  if (repository.on_failure.bisect && good && good < bad) {
    for (size_t i = *good; i <= *bad; ++i) {
      commits.push_back({line.commits()[i]});
    }
  } else if (repository.on_failure.waive_pr && bad && !test.key.test.empty()) {
    commits.push_back({test.failures.front().commit});
  }
  return commits;
}

bool has_room_for_search(const BranchState& state, const std::string& commit) {
  const auto of_commit = std::ranges::count(state.breakages, commit,
                                            [](const Breakage& one) { return one.failures.front().commit; });
  return std::cmp_less(of_commit, k_most_searches_per_commit) &&
         std::cmp_less(std::ranges::count(state.breakages, true, &Breakage::is_open), k_most_open_searches);
}

Breakage new_breakage(const BranchState& state, const FailingTests& group,
                      std::vector<BisectCommit> commits) {
  const BranchFailure& first = group.front()->failures.front();
  const bool pays = commits.size() >= k_fewest_fingerprinted && commits.size() <= k_most_fingerprinted;
  Breakage breakage{.id = sha256(join({state.repository, state.branch, std::to_string(first.run),
                                       first.key.stage, first.key.test},
                                      "\n"))
                              .substr(0, 16),
                    .fingerprinted = pays ? 0 : commits.size()};
  breakage.commits = std::move(commits);
  for (const TestStanding* test : group) {
    breakage.failures.push_back(test->failures.front());
  }
  return breakage;
}

std::vector<ProbeResult> probe_results(const Breakage& breakage) {
  std::vector<ProbeResult> results;
  for (const Breakage::Probe& probe : breakage.probes) {
    for (const ProbeOutcome outcome : probe.outcomes) {
      results.push_back({probe.commit, outcome});
    }
  }
  return results;
}

std::variant<BisectProbe, SearchEnd> next_confirming_step(const Breakage& breakage) {
  const auto results = probe_results(breakage);
  const auto count = [&](ProbeOutcome outcome) {
    return static_cast<int>(std::ranges::count(results, outcome, &ProbeResult::outcome));
  };
  const int failures = count(ProbeOutcome::failed);
  const int lost = count(ProbeOutcome::no_result);
  if (std::cmp_less(failures + lost, results.size()) || lost > 1) {
    return SearchEnd{"it did not fail in the same way each time"};
  }
  if (failures >= k_default_confirmations) {
    return SearchEnd{"it fails each time", true};
  }
  // A flaky test most likely passes at once, so the first probe is short.
  return BisectProbe{breakage.commits.front().id, failures == 0 ? 1 : k_default_confirmations - failures};
}

BisectStep bisect_step_of(const Breakage& breakage) {
  auto results = probe_results(breakage);
  results.push_back({breakage.commits.front().id, ProbeOutcome::passed, true});
  results.push_back({breakage.commits.back().id, ProbeOutcome::failed, true});
  return next_bisect_step(breakage.commits, results);
}

const char* finding_text(BisectFinding finding) {
  switch (finding) {
    case BisectFinding::flaky:
      return "the test is flaky";
    case BisectFinding::bad_passes:
      return "the test passed when it was run again";
    case BisectFinding::bad_untestable:
      return "the failure could not be repeated";
    case BisectFinding::good_fails:
      return "the test also fails on the last commit that had passed";
    case BisectFinding::untestable:
      return "some commits could not be tested";
    default:
      return "the failure could not be confirmed";
  }
}

// A pass clears its commit and those before it. A failure clears none, since it may be chance.
std::vector<std::string> uncleared_commits(const Breakage& breakage) {
  std::set<std::string> passed{breakage.commits.front().id};
  for (const ProbeResult& result : probe_results(breakage)) {
    if (result.outcome == ProbeOutcome::passed) {
      passed.insert(result.commit);
    }
  }
  std::vector<std::string> uncleared;
  for (const BisectCommit& commit : breakage.commits) {
    uncleared.push_back(commit.id);
    if (passed.contains(commit.id)) {
      uncleared.clear();
    }
  }
  return uncleared;
}

std::variant<BisectProbe, SearchEnd> next_bisecting_step(const Breakage& breakage) {
  constexpr size_t k_most_named = 10;
  const BisectStep step = bisect_step_of(breakage);
  const auto* found = std::get_if<BisectConclusion>(&step);
  if (found == nullptr) {
    return std::get<BisectProbe>(step);
  }
  std::vector<std::string> named(found->candidates.size());
  std::ranges::transform(found->candidates, named.begin(), short_commit);
  return SearchEnd{
      found->culprit()
          ? "the culprit is " + named.front()
          : fmt::format("no culprit ({}){}", names_of(found->finding).at(static_cast<size_t>(found->finding)),
                        named.empty() ? "" : "; the candidates are " + join_some(named, k_most_named)),
      found->confirms_failure(), found->culprit()};
}

}  // namespace

void follow_tests(BranchState& state, BranchTests& tests, const std::string& commit, const CommitLine& line,
                  WallTime now) {
  for (Breakage& breakage : state.breakages) {
    if (breakage.is_open && !is_worth_searching(breakage, tests, line)) {
      breakage.is_open = false;
      release_failures(tests, breakage.id);
    }
    discount_chance_failure(breakage, tests);
  }
  std::set<std::string> lasting;
  for (const TestStanding& standing : tests.tests) {
    for (const BranchFailure& failure : standing.failures) {
      lasting.insert(failure.breakage);
    }
  }
  for (Breakage& breakage : state.breakages) {
    if (!breakage.ended && !lasting.contains(breakage.id)) {
      breakage.ended = now;
      breakage.ended_by = commit;
    }
  }
  std::erase_if(state.breakages, [&](const Breakage& one) {
    return !one.is_open && one.ended && *one.ended + k_breakage_retention < now;
  });
  state.has_new_failures = std::ranges::any_of(tests.tests, is_new);
  state.awaited.clear();
}

void open_breakages(BranchState& state, BranchTests& tests, const CommitLine& line,
                    const std::vector<std::string>& running, const Repository& repository) {
  std::set<std::string> awaited;
  FailingTests ready;
  for (TestStanding& test : tests.tests) {
    if (!is_new(test)) {
      continue;
    }
    bool waits = false;
    for (const std::string& commit : running) {
      if (const auto at = line.position(commit);
          at > line.position(test.passed.commit) && at < line.position(test.failures.front().commit)) {
        awaited.insert(commit);
        waits = true;
      }
    }
    if (!waits) {
      ready.push_back(&test);
    }
  }
  for (const FailingTests& group : group_failing_tests(std::move(ready))) {
    auto commits = commits_to_search(*group.front(), line, repository);
    const bool is_searched = !commits.empty() && has_room_for_search(state, commits.back().id);
    if (is_searched) {
      state.breakages.push_back(new_breakage(state, group, std::move(commits)));
    }
    for (TestStanding* test : group) {
      test->failures.front().breakage = is_searched ? state.breakages.back().id : k_not_searched;
    }
  }
  state.awaited.assign(awaited.begin(), awaited.end());
  state.has_new_failures = !awaited.empty();
}

std::variant<BisectProbe, SearchEnd> next_search_step(const Breakage& breakage,
                                                      std::optional<Seconds> most_gpu_time) {
  auto step = breakage.commits.size() > 1 ? next_bisecting_step(breakage) : next_confirming_step(breakage);
  if (std::holds_alternative<BisectProbe>(step) && breakage.probes.size() >= k_most_probes) {
    return SearchEnd{fmt::format("no culprit after {} runs", k_most_probes)};
  }
  if (std::holds_alternative<BisectProbe>(step) && most_gpu_time && breakage.gpu_time >= *most_gpu_time) {
    return SearchEnd{fmt::format("no culprit within {} of GPU time", format_duration(*most_gpu_time))};
  }
  return step;
}

SearchProgress search_progress(const Breakage& breakage, std::optional<Seconds> most_gpu_time) {
  if (breakage.is_open) {
    return {"", uncleared_commits(breakage)};
  }
  if (breakage.commits.size() > 1) {
    const BisectStep step = bisect_step_of(breakage);
    if (const auto* found = std::get_if<BisectConclusion>(&step)) {
      return {finding_text(found->finding), found->candidates};
    }
  }
  const auto step = next_search_step(breakage, most_gpu_time);
  const auto* end = std::get_if<SearchEnd>(&step);
  return {end == nullptr                ? "the search was stopped"
          : breakage.commits.size() > 1 ? "the search reached its limit"
                                        : end->summary,
          uncleared_commits(breakage)};
}

}  // namespace proctor
