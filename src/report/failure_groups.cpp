#include "report/failure_groups.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "analysis/measured_values.hpp"
#include "base/text.hpp"
#include "report/analysis_text.hpp"
#include "report/failures.hpp"

namespace proctor {
namespace {

std::string without_first_empty_lines(const std::string& text) {
  return text.substr(std::min(text.find_first_not_of('\n'), text.size()));
}

// One regression gives each test other values, as in "accuracy 0.61 is below 0.9", so they form no new group.
// An error's code does tell errors apart.
std::string without_values(const std::string& error) {
  return measured_values(error).codes.empty() ? without_noise(error) : error;
}

class FailureSorter {
 public:
  explicit FailureSorter(const RunRecord& run) : m_run(run) {}

  void add_test(TestRef ref) {
    const TestRecord& test = m_run.test(ref);
    const Outcome outcome = test.result.outcome;
    if (!is_failure(outcome)) {
      const std::string& fault = test.analysis->error;
      add({ref, false, test.id, outcome, fault}, "fault\n" + fault);
      return;
    }
    if (add_cases(ref)) {
      return;
    }
    const Attempt* attempt = test.representative_attempt();
    const Attempt shown = attempt != nullptr ? *attempt : Attempt{.reason = test.result.reason};
    // A bare exit code or a timeout does not say what went wrong, so the output must agree too.
    const bool is_vague = outcome == Outcome::timeout || (shown.error.empty() && shown.ran);
    const std::string key = is_vague ? shown.reason + "\n" + shown.tail
                                     : without_values(shown.error.empty() ? shown.reason : shown.error);
    const std::string error = contains(shown.reason, shown.error) ? shown.reason : describe_failure(shown);
    add({ref, false, test.id, outcome, error}, key);
  }

  std::vector<FailureGroup> groups() && { return std::move(m_groups); }

 private:
  // Returns false if no case explains the test's failure.
  bool add_cases(TestRef ref) {
    const TestRecord& test = m_run.test(ref);
    const auto cases = test.cases(m_run.is_repeated(test));
    if (!has_inner_cases(test, cases)) {
      return false;
    }
    const auto failed = std::ranges::count_if(cases, is_failure, &CaseResult::outcome);
    for (const CaseResult& one : cases) {
      if (is_failure(one.outcome)) {
        const bool is_vague = one.outcome == Outcome::timeout || (one.signature && one.signature->vague);
        add({ref, true, one.id, one.outcome, one.reason, without_first_empty_lines(one.output),
             failed == 1 && !one.output.empty() ? key_lines(test) : std::vector<std::string>{}},
            is_vague ? one.reason + "\n" + one.output : without_values(one.reason));
      }
    }
    return failed > 0;
  }

  // Under --repeat, each test has a tally of its own to show, so it shares no group with another.
  void add(Failure failure, const std::string& key) {
    const bool has_tally = m_run.header.repeat > 1 || m_run.test(failure.test).has_own_repeats;
    const TestRef scope = has_tally ? failure.test : TestRef{};
    const size_t error = m_errors.group_of(key);
    const auto [found, is_new] = m_indices.try_emplace({error, scope.stage, scope.test}, m_groups.size());
    (is_new ? m_groups.emplace_back() : m_groups[found->second]).push_back(std::move(failure));
  }

  const RunRecord& m_run;
  ErrorGrouping m_errors;
  std::map<std::tuple<size_t, size_t, size_t>, size_t> m_indices;
  std::vector<FailureGroup> m_groups;
};

}  // namespace

std::vector<FailureGroup> failure_groups(const RunRecord& run) {
  FailureSorter sorter(run);
  for (const TestRef test : failures_by_urgency(run)) {
    sorter.add_test(test);
  }
  return std::move(sorter).groups();
}

// The groups that one test begins are adjacent, because tests are sorted one at a time.
std::vector<std::vector<const FailureGroup*>> groups_by_first_test(const std::vector<FailureGroup>& groups) {
  std::vector<std::vector<const FailureGroup*>> by_test;
  for (const FailureGroup& group : groups) {
    if (by_test.empty() || by_test.back().front()->front().test != group.front().test) {
      by_test.emplace_back();
    }
    by_test.back().push_back(&group);
  }
  return by_test;
}

bool needs_log_tail(const std::vector<const FailureGroup*>& groups) {
  return std::ranges::any_of(groups, [](const FailureGroup* group) { return group->front().output.empty(); });
}

std::string differing_error(const FailureGroup& group, const Failure& failure) {
  const std::string& first = group.front().error;
  ErrorGrouping strict;
  const size_t of_first = strict.group_of(first);
  return without_noise(first) == without_noise(failure.error) && strict.group_of(failure.error) != of_first
             ? failure.error
             : "";
}

std::string differing_label(const RunRecord& run, const FailureGroup& group, const Failure& failure) {
  const auto& first = run.test(group.front().test).analysis;
  const auto& own = run.test(failure.test).analysis;
  return own && (!first || first->label != own->label) ? std::string(label_text(own->label)) : "";
}

}  // namespace proctor
