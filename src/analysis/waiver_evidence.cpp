#include "analysis/waiver_evidence.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace proctor {
namespace {

const CaseResult* first_skipped_case(const TestRecord& test) {
  for (const Attempt& attempt : test.attempts) {
    if (const auto found = std::ranges::find(attempt.cases, Outcome::skipped, &CaseResult::outcome);
        found != attempt.cases.end()) {
      return &*found;
    }
  }
  return nullptr;
}

bool lies_in_part(const std::string& case_id, const std::string& part) {
  return std::ranges::count(enclosing_names(case_id), part) > 0 ||
         case_id.starts_with(part.ends_with('/') ? part : part + "/");
}

// Returns the record that the part's cases alone would have. A failure that no case accounts for, such as a
// metric below the entry's floor, counts against the part.
TestRecord record_of_part(const TestRecord& entry, const std::string& part) {
  TestRecord test = entry;
  test.attempts = entry.whole_attempts();
  test.parts.clear();
  for (Attempt& attempt : test.attempts) {
    const bool entry_failed =
        is_failure(attempt.outcome) && std::ranges::none_of(attempt.cases, is_failure, &CaseResult::outcome);
    std::erase_if(attempt.cases, [&](const CaseResult& result) { return !lies_in_part(result.id, part); });
    if (entry_failed || is_missing(attempt.outcome)) {
      continue;
    }
    if (attempt.cases.empty()) {
      attempt.outcome = Outcome::not_run;
      continue;
    }
    const CaseResult& worst = *std::ranges::max_element(attempt.cases, BySeverity{}, &CaseResult::outcome);
    attempt.outcome = worst.outcome;
    attempt.reason = worst.reason;
    test.result.outcome = worst.outcome;
    test.result.reason = worst.reason;
    test.result.waiver = worst.waiver;
  }
  return test;
}

// True if the entry was collected in full, and has no case in this part.
bool lacks_part(const TestRecord& entry, const std::string& part) {
  return !entry.attempts.empty() && std::ranges::all_of(entry.attempts, [&](const Attempt& attempt) {
    return attempt.ran && is_acceptable(attempt.outcome) &&
           std::ranges::none_of(attempt.cases, [&](const CaseResult& result) {
             // A file that skips itself is reported in place of its cases.
             return lies_in_part(result.id, part) || lies_in_part(part, result.id);
           });
  });
}

TrialResult judge_trial(const Trial& trial, const TestRecord& test, int repeat) {
  TrialResult result{trial.stage};
  const auto passed = [](const Attempt& attempt) {
    return attempt.outcome == Outcome::passed || attempt.outcome == Outcome::xpassed;
  };
  result.passes = static_cast<int>(std::ranges::count_if(test.whole_attempts(), passed));
  result.detail = fmt::format("{} of {} passed", result.passes, repeat);
  const CaseResult* skipped = first_skipped_case(test);
  const auto failure = std::ranges::find_if(test.attempts, is_failure, &Attempt::outcome);
  if (failure != test.attempts.end()) {
    result.outcome = TrialVerdict::failed;
    result.detail += ", " + failure->reason;
  } else if (result.passes >= repeat && skipped != nullptr) {
    result.detail += fmt::format(", but {} skipped itself: {}", skipped->id, skipped->reason);
  } else if (result.passes >= repeat) {
    result.outcome = TrialVerdict::passed;
  } else {
    const auto& other = test.result.waiver;
    result.detail = other ? "is also waived by " + to_string(other->where)
                          : fmt::format("{}; {}{}", result.detail, to_string(test.result.outcome),
                                        test.result.reason.empty() ? "" : ": " + test.result.reason);
  }
  return result;
}

using TestKey = std::pair<std::string, std::string>;  // stage and entry

class TrialJudge {
 public:
  // With `neighbours_ran`, no failure beside a trial is tolerated.
  TrialJudge(const std::vector<std::vector<Trial>>& trials, const RunRecord& run, int repeat,
             bool neighbours_ran)
      : m_repeat(repeat), m_neighbours_ran(neighbours_ran) {
    for (const StageRecord& stage : run.stages) {
      for (const TestRecord& test : stage.tests) {
        m_tests[{stage.header.name, test.id}] = &test;
      }
    }
    for (const auto& of_waiver : trials) {
      for (const Trial& trial : of_waiver) {
        if (!trial.part.empty() && !neighbours_ran) {
          m_parts_on_trial[{trial.stage, trial.test}].push_back(trial.part);
        }
      }
    }
  }

  WaiverVerdict judge(const std::vector<Trial>& trials) {
    WaiverVerdict verdict;
    for (const Trial& trial : trials) {
      const TestRecord* test = m_tests[{trial.stage, trial.test}];
      if (!trial.obstacle.empty() || test == nullptr) {
        verdict.results.push_back({.stage = trial.stage, .detail = trial.obstacle});
      } else if (trial.part.empty() || !lacks_part(*test, trial.part)) {
        verdict.results.push_back(judge_in_entry(trial, *test));
      }
    }
    if (!verdict.results.empty()) {
      verdict.outcome = std::ranges::max(verdict.results, {}, [](const TrialResult& result) {
                          return severity(result.outcome);
                        }).outcome;
    }
    return verdict;
  }

 private:
  TrialResult judge_in_entry(const Trial& trial, const TestRecord& entry) {
    TrialResult result = trial.part.empty() ? judge_trial(trial, entry, m_repeat)
                                            : judge_trial(trial, record_of_part(entry, trial.part), m_repeat);
    if (const auto other = result.outcome == TrialVerdict::passed ? failure_beside(trial, entry) : "";
        !other.empty()) {
      result.outcome = TrialVerdict::unproven;
      result.only_others_failed = true;
      result.detail += fmt::format(", but {} did not pass beside it", other);
    }
    return result;
  }

  // Returns the name of a case or an entry that would keep an ordinary run from passing, or an empty text.
  std::string failure_beside(const Trial& trial, const TestRecord& entry) {
    const auto& parts = m_parts_on_trial[{trial.stage, trial.test}];
    for (const Attempt& attempt : entry.attempts) {
      for (const CaseResult& result : attempt.cases) {
        const auto holds_it = [&](const std::string& part) { return lies_in_part(result.id, part); };
        if (!is_acceptable(result.outcome) && std::ranges::none_of(parts, holds_it)) {
          return result.id;
        }
      }
    }
    if (!m_neighbours_ran) {
      return "";
    }
    if (!is_acceptable(entry.result.outcome)) {
      return entry.id;
    }
    return trial.neighbours ? failed_neighbour(*trial.neighbours) : "";
  }

  std::string failed_neighbour(const std::map<std::string, std::set<std::string>>& neighbours) {
    for (const auto& [stage, entries] : neighbours) {
      for (const std::string& entry : entries) {
        // A neighbour that is flaky may have passed only because its retry got a new process.
        const TestRecord* test = m_tests[{stage, entry}];
        if (test == nullptr || !is_acceptable(test->result.outcome) ||
            test->result.outcome == Outcome::flaky) {
          return entry;
        }
      }
    }
    return "";
  }

  int m_repeat;
  bool m_neighbours_ran;
  std::map<TestKey, const TestRecord*> m_tests;
  std::map<TestKey, std::vector<std::string>> m_parts_on_trial;
};

std::vector<WaiverVerdict> judge_each(const std::vector<std::vector<Trial>>& trials, TrialJudge judge) {
  std::vector<WaiverVerdict> verdicts(trials.size());
  std::ranges::transform(trials, verdicts.begin(),
                         [&](const auto& of_waiver) { return judge.judge(of_waiver); });
  return verdicts;
}

}  // namespace

std::string_view to_string(TrialVerdict verdict) {
  return verdict == TrialVerdict::passed ? "passed" : verdict == TrialVerdict::failed ? "failed" : "unproven";
}

int severity(TrialVerdict verdict) {
  switch (verdict) {
    case TrialVerdict::passed:
      return 0;
    case TrialVerdict::unproven:
      return 1;
    case TrialVerdict::failed:
      return 2;
  }
  return 0;
}

std::vector<WaiverVerdict> judge_trials(const std::vector<std::vector<Trial>>& trials, const RunRecord& run,
                                        int repeat) {
  return judge_each(trials, TrialJudge(trials, run, repeat, false));
}

std::vector<WaiverVerdict> judge_trials_with_neighbours(const std::vector<std::vector<Trial>>& trials,
                                                        const RunRecord& run) {
  return judge_each(trials, TrialJudge(trials, run, 1, true));
}

}  // namespace proctor
