#include "record/attempt_report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <utility>

#include "base/text.hpp"
#include "record/metric_list.hpp"
#include "record/rank_verdict.hpp"
#include "record/rules.hpp"

namespace proctor {
namespace {

using WaiverOfCase = std::function<std::optional<AppliedWaiver>(const CaseReport&)>;

// Excuses no failure, and accepts that a case was left out.
std::optional<AppliedWaiver> excuse_nothing(const CaseReport& report) {
  return report.ending == CaseReport::Ending::left_out ? std::optional(AppliedWaiver{Marker::skip})
                                                       : std::nullopt;
}

CaseResult judge_case(const CaseReport& report, const std::optional<AppliedWaiver>& waiver,
                      bool entry_has_failed) {
  CaseResult result{report.id, report.outcome,   report.duration, report.reason,
                    waiver,    report.signature, report.output,   report.properties};
  switch (report.ending) {
    case CaseReport::Ending::ran:
    case CaseReport::Ending::failed_in_shared_state:
      result.outcome = excused(report.outcome, report.ending == CaseReport::Ending::ran, waiver);
      break;
    case CaseReport::Ending::not_collected:
      result.waiver = is_failure(report.outcome) ? waiver : std::nullopt;
      result.outcome =
          is_skip(result.waiver) ? Outcome::waived : excused(report.outcome, false, result.waiver);
      break;
    case CaseReport::Ending::left_out:
      if (!is_skip(waiver)) {
        return {.id = report.id, .reason = "it was left out, although no SKIP waiver applies to it"};
      }
      result.outcome = Outcome::waived;
      result.reason = report.reason.empty() ? waiver->reason : report.reason;
      break;
    case CaseReport::Ending::not_started:
      // No waiver excuses this. The case must fail the entry, unless another case has done so already.
      result.waiver.reset();
      result.outcome = entry_has_failed ? Outcome::not_run : report.outcome;
      break;
  }
  return result;
}

// Gives the attempt the outcome and the reason of its worst case.
void take_worst_case(Attempt& attempt) {
  // A timeout outranks a failure here, because XFAIL and retries must not excuse it.
  const auto hung = std::ranges::find(attempt.cases, Outcome::timeout, &CaseResult::outcome);
  const bool has_hung = hung != attempt.cases.end();
  const CaseResult& worst =
      *(has_hung ? hung : std::ranges::max_element(attempt.cases, BySeverity{}, &CaseResult::outcome));
  attempt.outcome = worst.outcome;
  attempt.reason = worst.reason;
  if (!is_failure(worst.outcome)) {
    return;
  }
  if (attempt.error.empty() || has_hung) {
    attempt.error = worst.reason;
  }
  if (attempt.cases.size() > 1) {
    attempt.reason = fmt::format("{} of {} cases {}",
                                 std::ranges::count(attempt.cases, worst.outcome, &CaseResult::outcome),
                                 attempt.cases.size(), has_hung ? "timed out" : "failed");
  }
}

Attempt judge_cases(const std::vector<CaseReport>& cases, const WaiverOfCase& waiver_of) {
  Attempt attempt;
  bool has_failed = false;
  for (const CaseReport& report : cases) {
    const CaseResult& result = attempt.cases.emplace_back(judge_case(report, waiver_of(report), has_failed));
    if (report.ending == CaseReport::Ending::failed_in_shared_state) {
      attempt.shared_failure = true;
      attempt.ran = false;
    }
    if (!is_failure(result.outcome)) {
      continue;
    }
    attempt.ran = attempt.ran && report.ending != CaseReport::Ending::not_collected;
    // The error is that of the first failure, and the tail that of the last.
    if (!std::exchange(has_failed, true)) {
      attempt.error = report.hidden_cause;
    }
    attempt.tail = report.tail;
  }
  attempt.missing = has_failed && cases.size() == 1 && cases.front().missing;
  take_worst_case(attempt);
  return attempt;
}

// Gives an attempt that did not pass the tail, error, signature and key lines that it still lacks.
void explain_from_output(Attempt& attempt, const OutputSummary& output) {
  constexpr size_t k_compared_length = 100;
  // The reason says all about a name that the framework does not know. The output is that of other tests.
  if (attempt.missing) {
    attempt.tail.clear();
  } else if (needs_attention(attempt.outcome) && attempt.tail.empty()) {
    attempt.tail = output.tail;
  }
  if (!is_failure(attempt.outcome)) {
    return;
  }
  const bool needs_error = attempt.outcome == Outcome::failed && attempt.error.empty();
  if (needs_error) {
    attempt.error = output.error;
  }
  // The key lines may hold only an error that the test survived. The last error counts too, even if it has no
  // known form.
  const bool adds_last_error = needs_error && !output.last_error.empty();
  if (!attempt.signature) {
    attempt.signature =
        attempt.outcome == Outcome::timeout ? output.timeout_signature : output.failure_signature;
    if (adds_last_error) {
      attempt.signature->marks.push_back(output.last_error_mark);
    }
  }
  if (attempt.key_lines.empty() && !attempt.missing) {
    attempt.key_lines = output.key_lines;
    const auto shows_it = [&](const std::string& line) {
      return contains(line, output.last_error.substr(0, k_compared_length));
    };
    if (adds_last_error && std::ranges::none_of(attempt.key_lines, shows_it)) {
      attempt.key_lines.push_back(output.last_error);
    }
  }
}

// A launcher may lose or garble the output of its ranks, so their own reports count too.
std::vector<Metric> metrics_of_ranks(const AttemptReport& report) {
  MetricList metrics;
  for (const Metric& metric : report.attempt.metrics) {
    metrics.add(metric);
  }
  for (const RankReport& rank : report.ranks) {
    for (const Metric& metric : rank.report.attempt.metrics) {
      metrics.add_if_extreme(metric);
    }
  }
  return metrics.all();
}

Attempt judge_report(const AttemptReport& report, const WaiverOfCase& waiver_of);

// Each rank is judged on its own first. So a failure that is excused on one rank can neither hide what went
// wrong on another, nor be blamed for it.
std::vector<RankResult> judge_each_rank(const AttemptReport& report, const WaiverOfCase& waiver_of) {
  std::vector<RankResult> results;
  for (const RankReport& rank : report.ranks) {
    RankResult& result =
        results.emplace_back(RankResult{rank.started, rank.node, std::nullopt, rank.arrival});
    if (rank.finished) {
      result.attempt = rank.report.cases.empty() ? rank.report.attempt : judge_report(rank.report, waiver_of);
    }
  }
  return results;
}

Attempt judge_report(const AttemptReport& report, const WaiverOfCase& waiver_of) {
  Attempt attempt = report.attempt;
  if (!report.ranks.empty()) {
    attempt = judge_ranks(
        judge_each_rank(report, waiver_of),
        {.outcome = report.launcher_outcome, .reason = report.launcher_reason, .tail = report.output.tail});
  } else if (!report.cases.empty()) {
    attempt = judge_cases(report.cases, waiver_of);
  }
  attempt.log = report.attempt.log;
  attempt.duration = report.attempt.duration;
  attempt.leaks = report.attempt.leaks;
  attempt.teardown = report.attempt.teardown;
  attempt.metrics = report.ranks.empty() ? report.attempt.metrics : metrics_of_ranks(report);
  attempt.artifacts = report.attempt.artifacts;
  attempt.peak_memory_mib = report.attempt.peak_memory_mib;
  attempt.gpus_used = report.attempt.gpus_used;
  attempt.needs_closing = attempt.needs_closing || report.attempt.needs_closing;
  explain_from_output(attempt, report.output);
  if (!report.log_error.empty() && is_acceptable(attempt.outcome)) {
    attempt.outcome = Outcome::not_run;
    attempt.reason = report.log_error;
  }
  return attempt;
}

}  // namespace

CaseReport case_without_fixture(const std::string& id, const std::vector<std::string>& setups) {
  return {.id = id,
          .ending = CaseReport::Ending::not_started,
          .outcome = Outcome::not_run,
          .reason = "the set-up of its fixture did not pass: " + join(setups, ", ")};
}

Attempt judge_attempt(AttemptReport report, const std::string& entry, const CaseWaivers& waivers) {
  if (report.cases.empty() && report.ranks.empty()) {
    return std::move(report.attempt);
  }
  return judge_report(report, [&](const CaseReport& one) { return waiver_of_case(waivers, entry, one.id); });
}

Attempt attempt_without_waivers(const AttemptReport& report) {
  Attempt attempt = judge_report(report, excuse_nothing);
  attempt.cases.clear();
  return attempt;
}

std::string blamed_node(const AttemptReport& report) {
  const std::vector<RankResult> ranks = judge_each_rank(report, excuse_nothing);
  const RankResult* first = first_failed_rank(ranks);
  return first != nullptr ? first->node : report.blamed_node;
}

}  // namespace proctor
