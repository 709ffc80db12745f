#include "report/case_rows.hpp"

#include <algorithm>
#include <utility>

#include "report/failures.hpp"

namespace proctor {
namespace {

// An attempt's tail ends with the output of its last failed case.
bool owns_tail(const Attempt* attempt, const CaseResult& one) {
  if (attempt == nullptr) {
    return false;
  }
  const auto last = std::find_if(attempt->cases.rbegin(), attempt->cases.rend(),
                                 [](const CaseResult& other) { return is_failure(other.outcome); });
  return last != attempt->cases.rend() && last->id == one.id;
}

void add_rows_of_test(std::vector<CaseRow>& rows, const RunRecord& run, const TestRecord& test) {
  const TestResult& result = test.result;
  const Attempt* attempt = test.representative_attempt();
  const std::string tail = attempt != nullptr ? attempt->tail : "";
  const auto cases = test.cases(run.is_repeated(test));
  const auto has_failed = [](const CaseResult& one) {
    return needs_attention(one.outcome) && !is_missing(one.outcome);
  };
  // An entry is reported as its cases, but only if they show its outcome. A waiver or a missed floor can give
  // the entry another outcome, and the entry then gets a row of its own.
  const bool by_case = has_inner_cases(test, cases) && !result.waiver;
  const bool one_has_failed = std::ranges::count_if(cases, has_failed) == 1;
  for (size_t i = 0; by_case && i < cases.size(); ++i) {
    CaseResult& one = rows.emplace_back(CaseRow{&test, true, cases[i]}).result;
    if (one.output.empty() && has_failed(one) && (one_has_failed || owns_tail(attempt, one))) {
      one.output = tail;
    }
  }
  if (by_case && (is_acceptable(result.outcome) ||
                  std::ranges::find(cases, result.outcome, &CaseResult::outcome) != cases.end())) {
    return;
  }
  const bool repeated = run.is_repeated(test) && test.attempts.size() > 1;
  CaseResult own{.id = test.id,
                 .outcome = result.outcome,
                 .duration = test.duration(),
                 .reason = repeated ? repeat_tally(test) + "; " + result.reason : result.reason,
                 .output = tail};
  if (!by_case && cases.size() == 1) {
    own.properties = cases.front().properties;
    own.output = cases.front().output.empty() ? tail : cases.front().output;
  }
  rows.push_back({&test, false, std::move(own)});
}

}  // namespace

std::vector<CaseRow> case_rows(const RunRecord& run, const StageRecord& stage) {
  std::vector<CaseRow> rows;
  for (const TestRecord& test : stage.tests) {
    add_rows_of_test(rows, run, test);
  }
  // A stage can fall short of passing although no test failed, for example if it is disabled, or if it is a
  // GPU stage whose tests were all skipped. A row for the stage itself reports that.
  if (stage.finished && stage.verdict != Verdict::passed &&
      std::ranges::all_of(rows, [](const CaseRow& row) { return is_acceptable(row.result.outcome); })) {
    rows.push_back({.result = {.id = stage.header.name,
                               .outcome = stage.header.gates ? Outcome::not_run : Outcome::skipped,
                               .reason = stage.reason}});
  }
  return rows;
}

Tally totals(const RunRecord& run, const StageRecord& stage) {
  Tally counts;
  for (const CaseRow& row : case_rows(run, stage)) {
    ++counts[row.result.outcome];
  }
  return counts;
}

Tally totals(const RunRecord& run) {
  Tally counts;
  for (const StageRecord& stage : run.stages) {
    for (const auto& [outcome, count] : totals(run, stage)) {
      counts[outcome] += count;
    }
  }
  return counts;
}

}  // namespace proctor
