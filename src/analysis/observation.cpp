#include "analysis/observation.hpp"

#include <algorithm>
#include <map>

#include "catalog/stage.hpp"

namespace proctor {
namespace {

std::string sources_of(const Observation& seen) {
  return seen.clean ? seen.commit + seen.base : "run " + std::to_string(seen.run);
}

void cite(std::vector<RunId>& runs, RunId run) {
  if (runs.size() < k_most_cited_runs) {
    runs.push_back(run);
  }
}

}  // namespace

HistoryKey history_key(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const StageHeader& header = stage.header;
  return {test.id, header.group.empty() ? header.name : header.group,
          header.gpu == k_any_gpu || header.gpu == k_all_gpus ? run.gpu_of(stage, test) : header.gpu};
}

std::vector<std::string> waived_parts(const TestRecord& test) {
  if (test.result.waiver) {
    return {test.id};
  }
  std::vector<std::string> ids;
  const std::vector<Attempt> attempts = test.whole_attempts();
  for (size_t i = 0; !attempts.empty() && i < attempts.front().cases.size(); ++i) {
    if (const CaseResult& result = attempts.front().cases[i]; result.waiver) {
      ids.push_back(result.id);
    }
  }
  return ids;
}

AttemptSummary summarise_attempt(const Attempt& attempt) {
  AttemptSummary summary{attempt.outcome, attempt.ran, attempt.duration};
  // An attempt is `unstable` if a case inside it failed and that case's waiver has been applied already.
  if (is_failure(attempt.outcome) || attempt.outcome == Outcome::unstable) {
    summary.error = error_fingerprint({&attempt});
  }
  return summary;
}

std::optional<Observation> observe(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const RunHeader& header = run.header;
  const std::vector<Attempt> whole = test.whole_attempts();
  std::vector<AttemptSummary> attempts(whole.size());
  std::ranges::transform(whole, attempts.begin(), summarise_attempt);
  return observe({.run = header.id,
                  .started = header.started,
                  .series = header.series,
                  .branch = header.branch,
                  .commit = header.commit,
                  .base = header.tested ? header.tested->base : "",
                  .clean = run.is_clean(),
                  .gpus = stage.header.gpus,
                  .waived = waived_parts(test)},
                 test.result.outcome, attempts, run.is_repeated(test));
}

std::optional<Observation> observe(Observation seen, Outcome result,
                                   const std::vector<AttemptSummary>& attempts, bool repeated) {
  for (const AttemptSummary& attempt : attempts) {
    seen.passes += attempt.outcome == Outcome::passed || attempt.outcome == Outcome::xpassed ? 1 : 0;
    if (attempt.outcome == Outcome::flaky) {  // a plugin has rerun it within the attempt
      ++seen.passes;
      ++seen.failures;
    }
    if (!attempt.error) {
      continue;
    }
    // A retry replaces the earlier error, because some of the cases may have passed this time.
    seen.error = repeated && seen.error ? merge_errors(*seen.error, *attempt.error) : *attempt.error;
    if (attempt.ran) {
      ++seen.failures;
      seen.failing_time += attempt.duration;
    }
  }
  seen.failed = seen.error && result != Outcome::flaky;
  seen.tested = seen.error || seen.passes > 0 || result == Outcome::reused;
  return seen.tested || !seen.waived.empty() ? std::optional(std::move(seen)) : std::nullopt;
}

bool same_sources(const Observation& a, const Observation& b) {
  return sources_of(a) == sources_of(b);
}

bool started_later(const Observation& a, const Observation& b) {
  return std::pair(a.started, a.run) > std::pair(b.started, b.run);
}

std::optional<Flakes> find_flakes(std::vector<Observation> history) {
  std::erase_if(history, [](const Observation& seen) { return !seen.tested; });
  std::ranges::sort(history, started_later);
  history.resize(std::min(history.size(), k_flaky_window));
  struct Counts {
    size_t passes = 0;
    size_t failures = 0;
  };
  std::map<std::string, Counts> by_sources;
  for (const Observation& seen : history) {
    Counts& counts = by_sources[sources_of(seen)];
    counts.passes += seen.passes;
    counts.failures += seen.failures;
  }
  Flakes flakes;
  Flakiness& summary = flakes.summary;
  for (const auto& [sources, counts] : by_sources) {
    if (counts.passes > 0) {
      summary.attempts += counts.passes + counts.failures;
      summary.failures += counts.failures;
      summary.commits += counts.failures > 0 ? 1 : 0;
    }
  }
  for (Observation& seen : history) {
    if (const Counts& counts = by_sources[sources_of(seen)]; counts.passes == 0 || counts.failures == 0) {
      continue;
    }
    if (seen.passes > 0) {
      cite(summary.passed_in, seen.run);
    }
    if (seen.failures > 0) {
      cite(summary.failed_in, seen.run);
      flakes.lost += seen.failing_time;
      flakes.gpu_lost += seen.failing_time * seen.gpus;
      flakes.failing.push_back(std::move(seen));
    }
  }
  return summary.commits == 0 ? std::nullopt : std::optional(std::move(flakes));
}

}  // namespace proctor
