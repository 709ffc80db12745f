#include "analysis/observation.hpp"

#include <algorithm>
#include <map>

#include "catalog/stage.hpp"

namespace proctor {
namespace {

// Inside a pytest entry, a case's waiver has been applied already.
bool went_wrong(const Attempt& attempt) {
  return is_failure(attempt.outcome) || attempt.outcome == Outcome::unstable;
}

std::string sources_of(const Observation& seen) {
  return seen.clean ? seen.commit : "run " + std::to_string(seen.run);
}

std::vector<std::string> waived_parts(const TestRecord& test) {
  if (test.result.waiver) {
    return {test.id};
  }
  std::vector<std::string> ids;
  for (size_t i = 0; !test.attempts.empty() && i < test.attempts.front().cases.size(); ++i) {
    if (const CaseResult& result = test.attempts.front().cases[i]; result.waiver) {
      ids.push_back(result.id);
    }
  }
  return ids;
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
          header.gpu == k_any_gpu ? run.gpu_of(stage, test) : header.gpu};
}

std::optional<Observation> observe(const RunRecord& run, const StageRecord& stage, const TestRecord& test) {
  const RunHeader& header = run.header;
  Observation seen{.run = header.id,
                   .started = header.started,
                   .series = header.series,
                   .commit = header.commit,
                   .clean = run.is_clean(),
                   .gpus = stage.header.gpus,
                   .waived = waived_parts(test)};
  std::vector<const Attempt*> failures;
  for (const Attempt& attempt : test.attempts) {
    seen.passes += attempt.outcome == Outcome::passed || attempt.outcome == Outcome::xpassed ? 1 : 0;
    if (went_wrong(attempt)) {
      failures.resize(header.repeat > 0 ? failures.size() : 0);  // a retry may have cleared some cases
      failures.push_back(&attempt);
    }
    if (went_wrong(attempt) && attempt.ran) {
      ++seen.failures;
      seen.failing_time += attempt.duration;
    }
  }
  if (!failures.empty()) {
    seen.failed = test.result.outcome != Outcome::flaky;
    seen.error = error_fingerprint(failures);
  } else if (seen.passes == 0 && test.result.outcome != Outcome::reused) {
    seen.tested = false;
  }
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
