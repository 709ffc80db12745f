#include "record/rules.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "base/wildcard.hpp"
#include "plan/hardware_names.hpp"
#include "record/metric_direction.hpp"
#include "record/metric_list.hpp"
#include "record/regression.hpp"
#include "record/skipped_stages.hpp"

namespace proctor {
namespace {

std::optional<std::string> value_breach(const Floor& floor, const Metric& metric,
                                        const MetricBaselines& baselines) {
  if (!std::isfinite(metric.value)) {
    return "not a finite number, and has a floor" + (floor.least ? fmt::format(" of {}", *floor.least) : "");
  }
  const std::string value = fmt::format("{}{}{}", metric.value, metric.unit.empty() ? "" : " ", metric.unit);
  if (floor.least && metric.value < *floor.least) {
    return fmt::format("{}, below the floor of {}", value, *floor.least);
  }
  if (floor.most && metric.value > *floor.most) {
    return fmt::format("{}, above the maximum of {}", value, *floor.most);
  }
  if (is_direction_unclear(floor, metric)) {
    return fmt::format(
        "{}, but its unit and the floor's '{}' disagree about which way is worse; add 'better: higher' or "
        "'better: lower'",
        value, floor.least ? "min" : "max");
  }
  if (const auto limit = regression_limit(floor, metric, baselines); limit && !limit->allows(metric.value)) {
    return fmt::format("{}, more than {}% {} its baseline of {:.6g}", value, *floor.regression_percent,
                       limit->better == Better::higher ? "below" : "above", limit->baseline);
  }
  return std::nullopt;
}

std::optional<std::string> floor_breach(const Floor& floor, const std::vector<Metric>& metrics,
                                        const MetricBaselines& baselines, bool is_required) {
  bool reported = false;
  for (const Metric& metric : metrics) {
    if (metric.name == k_lost_metrics) {
      return fmt::format("reported too many different metrics to judge the floor of {} ({})", floor.metric,
                         to_string(floor.where));
    }
    if (!wildcard_match(floor.metric, metric.name)) {
      continue;
    }
    if (const auto breach = value_breach(floor, metric, baselines)) {
      return fmt::format("{} is {} ({})", metric.name, *breach, to_string(floor.where));
    }
    reported = true;
  }
  if (reported || !is_required) {
    return std::nullopt;
  }
  return fmt::format("did not report {}, which has a floor ({})", floor.metric, to_string(floor.where));
}

// After a skip or an excused failure, the test may not have got as far as its metrics.
bool owes_metrics(Outcome outcome) {
  return outcome == Outcome::passed || outcome == Outcome::flaky || outcome == Outcome::xpassed;
}

bool lacks_shards(const RunRecord& run, const std::string& group) {
  const auto set = std::ranges::find(run.header.job.shards, group, &ShardSet::group);
  return set != run.header.job.shards.end() &&
         std::ranges::count_if(run.stages, [&](const StageRecord& stage) {
           return stage.header.group == group;
         }) < std::ssize(set->names);
}

// A retry leaves out the cases that have passed, so its own outcome does not cover the whole entry.
bool clears_failure(const std::vector<Attempt>& attempts) {
  const TestRecord merged{.attempts = attempts};
  const Outcome last = attempts.back().outcome;
  return (last == Outcome::passed || last == Outcome::flaky || last == Outcome::xpassed ||
          last == Outcome::unstable) &&
         std::ranges::none_of(merged.cases(false), is_failure, &CaseResult::outcome);
}

// The pass of a fixture's set-up says nothing about the tests that the entry stands for.
TestResult without_helpers(TestResult result, std::vector<CaseResult> cases,
                           const std::vector<std::string>& helpers) {
  std::erase_if(cases, [&](const CaseResult& one) { return std::ranges::count(helpers, one.id) > 0; });
  const auto worst = std::ranges::max_element(cases, BySeverity{}, &CaseResult::outcome);
  if (worst == cases.end()) {
    return {Outcome::waived, result.waiver ? result.waiver->reason : "", result.waiver};
  }
  return severity(worst->outcome) < severity(Outcome::passed)
             ? TestResult{worst->outcome, worst->reason, result.waiver}
             : result;
}

}  // namespace

Outcome excused(Outcome outcome, bool ran, const std::optional<AppliedWaiver>& waiver) {
  if (waiver && waiver->marker == Marker::unstable && is_failure(outcome)) {
    return Outcome::unstable;
  }
  if (waiver && waiver->marker == Marker::xfail) {
    if (outcome == Outcome::failed && ran) {
      return Outcome::xfailed;
    }
    if (outcome == Outcome::passed) {
      return Outcome::xpassed;
    }
  }
  return outcome;
}

void apply_floors(Attempt& attempt, const std::vector<Floor>& floors, const std::string& test,
                  const std::vector<std::string>& gpu_names, const MetricBaselines& baselines) {
  for (const Floor& floor : floors) {
    if (!is_acceptable(attempt.outcome) || !wildcard_match(floor.test, test) ||
        !names_hardware(floor.gpu, gpu_names)) {
      continue;
    }
    if (auto breach = floor_breach(floor, attempt.metrics, baselines, owes_metrics(attempt.outcome))) {
      attempt.outcome = Outcome::failed;
      attempt.reason = std::move(*breach);
    }
  }
}

std::vector<Floor> floors_of(const std::string& test, std::vector<Floor> floors) {
  std::erase_if(floors, [&](const Floor& floor) { return !wildcard_match(floor.test, test); });
  return floors;
}

std::vector<Floor> floors_with_metrics(std::vector<Floor> floors, const std::vector<Metric>& metrics) {
  std::erase_if(floors, [&](const Floor& floor) {
    return std::ranges::none_of(metrics, [&](const Metric& metric) {
      return metric.name == k_lost_metrics || wildcard_match(floor.metric, metric.name);
    });
  });
  return floors;
}

void require_metrics(TestResult& result, const TestRecord& test, const std::vector<Floor>& floors,
                     const std::vector<std::string>& gpu_names) {
  if (!owes_metrics(result.outcome)) {
    return;
  }
  Attempt whole{.outcome = Outcome::passed};
  for (const Attempt& attempt : test.attempts) {
    if (is_acceptable(attempt.outcome)) {
      whole.metrics.insert(whole.metrics.end(), attempt.metrics.begin(), attempt.metrics.end());
    }
  }
  apply_floors(whole, floors, test.id, gpu_names);
  if (whole.outcome != Outcome::passed) {
    result.outcome = excused(whole.outcome, true, result.waiver);
    result.reason = whole.reason;
  }
}

std::vector<std::string> settled_cases(std::vector<Attempt> attempts) {
  const auto cases = TestRecord{.attempts = std::move(attempts)}.cases(false);
  std::vector<std::string> settled;
  if (std::ranges::any_of(cases, is_failure, &CaseResult::outcome)) {
    for (const CaseResult& result : cases) {
      if (is_acceptable(result.outcome)) {
        settled.push_back(result.id);
      }
    }
  }
  return settled;
}

size_t count_results(const std::vector<Attempt>& attempts) {
  return attempts.size() -
         static_cast<size_t>(std::ranges::count_if(attempts, is_missing, &Attempt::outcome));
}

bool deserves_retry(const std::vector<Attempt>& attempts, const RetryPolicy& policy,
                    const std::optional<AppliedWaiver>& waiver) {
  const Attempt& last = attempts.back();
  return !waiver && last.outcome == Outcome::failed && last.ran && last.duration <= policy.within &&
         count_results(attempts) <= static_cast<size_t>(policy.times);
}

TestResult judge_attempts(const std::vector<Attempt>& attempts, int repeat,
                          const std::optional<AppliedWaiver>& waiver) {
  TestResult result{.waiver = waiver};
  const bool complete = count_results(attempts) >= static_cast<size_t>(std::max(repeat, 1));
  const Attempt* deciding = nullptr;
  for (const Attempt& attempt : attempts) {
    const Outcome outcome = excused(attempt.outcome, attempt.ran, waiver);
    if (!(complete && is_missing(outcome)) &&
        (deciding == nullptr || severity(outcome) >= severity(result.outcome))) {
      deciding = &attempt;
      result.outcome = outcome;
    }
  }
  if (deciding == nullptr) {
    return result;
  }
  result.reason = deciding->reason;
  if (repeat == 0 && is_failure(result.outcome) && clears_failure(attempts)) {
    result.outcome = Outcome::flaky;
  } else if (!complete && is_acceptable(result.outcome)) {
    result.outcome = Outcome::cancelled;
    result.reason = fmt::format("stopped after {} of {} repeats", count_results(attempts), repeat);
  }
  return result;
}

TestResult judge_test(const TestRecord& test, int repeat, const std::optional<AppliedWaiver>& waiver) {
  // A closing attempt is about the whole run, so the waiver of the test that carries it does not excuse it.
  if (!test.attempts.empty() && test.attempts.back().part == k_closing_part &&
      is_failure(test.attempts.back().outcome)) {
    return {Outcome::failed, test.attempts.back().reason};
  }
  if (test.parts.empty()) {
    return judge_attempts(test.attempts, repeat, waiver);
  }
  std::vector<TestResult> results;
  // An attempt at the whole entry may have been under way when the entry was split. Its failure still counts.
  if (TestResult whole = judge_attempts(test.attempts_at(0), repeat, waiver); is_failure(whole.outcome)) {
    results.push_back(std::move(whole));
  }
  std::optional<RunId> last_reused;
  for (size_t part = 1; part <= test.parts.size(); ++part) {
    if (const auto& run = test.rules.of(part).reused_from) {
      last_reused = std::max(last_reused, run);
    } else {
      results.push_back(
          judge_attempts(test.attempts_at(part), test.rules.of(part).is_fixture ? 0 : repeat, waiver));
    }
  }
  if (last_reused) {
    results.push_back({.outcome = Outcome::reused,
                       .reason = fmt::format("its files passed in run {} or earlier", *last_reused),
                       .reused_from = last_reused});
  }
  TestResult result = std::ranges::max(results, BySeverity{}, &TestResult::outcome);
  // XFAIL on the entry expects a failure in some part, not in each.
  if (const auto failure = std::ranges::find_if(test.attempts, is_failure, &Attempt::outcome);
      waiver && waiver->marker == Marker::xfail && result.outcome == Outcome::xpassed &&
      failure != test.attempts.end()) {
    return {Outcome::xfailed, failure->reason, waiver};
  }
  const auto cases = test.cases(repeat > 0);
  if (!test.rules.helpers.empty() &&
      (result.outcome == Outcome::passed || result.outcome == Outcome::xpassed)) {
    return without_helpers(std::move(result), cases, test.rules.helpers);
  }
  if (const auto count = std::ranges::count(cases, result.outcome, &CaseResult::outcome);
      is_failure(result.outcome) && count > 0 && cases.size() > 1) {
    result.reason = fmt::format("{} of {} cases {}", count, cases.size(),
                                result.outcome == Outcome::timeout ? "timed out" : "failed");
  }
  return result;
}

StageFinished judge_stage(const RunRecord& run, size_t index, const std::string& unfinished,
                          bool interrupted) {
  const StageRecord& stage = run.stages[index];
  const Tally tally = stage.tally();
  const Outcome worst = tally.empty() ? Outcome::waived : tally.rbegin()->first;
  const bool started =
      std::ranges::any_of(stage.tests, [](const TestRecord& test) { return !test.attempts.empty(); });
  if (is_failure(worst)) {
    return {index, Verdict::failed};
  }
  if (stage.header.disabled || (is_missing(worst) && !started)) {
    return {index, Verdict::not_run, unfinished};
  }
  if (is_missing(worst)) {
    return {index, interrupted ? Verdict::cancelled : Verdict::incomplete, unfinished};
  }
  if (ends_stage_of_skips(run, index)) {
    return {index, Verdict::incomplete,
            std::string(k_only_skips_reason) + (lacks_shards(run, stage.header.group)
                                                    ? "; this run has only some of the stage's shards, and "
                                                      "'proctor show FILE...' judges them with the others"
                                                    : "")};
  }
  return {index, Verdict::passed};
}

std::string why_passes_prove_nothing(const RunRecord& run) {
  bool deselected = false;
  bool has_cases = false;
  bool needs_closing = false;
  bool closed = false;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      deselected = deselected || is_deselected(test);
      has_cases = has_cases || test.result.outcome == Outcome::reused ||
                  std::ranges::any_of(test.attempts, [](const Attempt& one) { return !one.cases.empty(); });
      needs_closing = needs_closing || std::ranges::any_of(test.attempts, &Attempt::needs_closing);
      closed = closed || test.closed;
    }
  }
  if (deselected && !has_cases) {
    return std::string(k_all_deselected_reason);
  }
  return needs_closing && !closed ? "coverage was measured, but the run ended before it was judged" : "";
}

Verdict judge_run(const RunRecord& run, bool interrupted) {
  bool complete = true;
  for (const StageRecord& stage : run.stages) {
    if (stage.verdict == Verdict::failed) {
      return Verdict::failed;
    }
    complete = complete && (stage.verdict == Verdict::passed || !stage.header.gates);
  }
  if (complete && why_passes_prove_nothing(run).empty()) {
    return Verdict::passed;
  }
  return interrupted ? Verdict::cancelled : Verdict::incomplete;
}

std::vector<Event> close_abandoned(RunRecord& run) {
  const std::string reason = "the proctor process ended before the run did";
  std::vector<Event> events;
  const auto emit = [&](const Event& event) {
    run.apply(event);
    events.push_back(event);
  };
  Seconds last_seen{};
  for (size_t s = 0; s < run.stages.size(); ++s) {
    for (size_t t = 0; t < run.stages[s].tests.size(); ++t) {
      const TestRecord& test = run.stages[s].tests[t];
      for (const AttemptStarted& open : std::vector(test.running)) {
        emit(AttemptFinished{{s, t},
                             {.number = open.number,
                              .part = open.part,
                              .outcome = Outcome::cancelled,
                              .reason = reason,
                              .log = open.log,
                              .started = open.started,
                              .gpus = open.gpus,
                              .gpu_count = open.gpu_count,
                              .memory_mib = open.memory_mib,
                              .shareable = open.shareable}});
      }
      for (const Attempt& attempt : test.attempts) {
        last_seen = std::max(last_seen, attempt.started + attempt.duration);
      }
      if (!test.finished) {
        // The test's waiver is not known here, so its attempts are shown but not judged.
        emit(TestFinished{{s, t}, {test.attempts.empty() ? Outcome::not_run : Outcome::cancelled, reason}});
      }
    }
    if (!run.stages[s].finished) {
      emit(judge_stage(run, s, reason, false));
    }
  }
  const bool failed = judge_run(run, false) == Verdict::failed;
  emit(RunFinished{.verdict = failed ? Verdict::failed : Verdict::incomplete,
                   .duration = last_seen,
                   .reason = reason,
                   .abandoned = true});
  return events;
}

}  // namespace proctor
