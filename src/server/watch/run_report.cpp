#include "server/watch/run_report.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "analysis/observation.hpp"
#include "bisect/probe_judge.hpp"
#include "server/queue/run_queue.hpp"
#include "server/state/branch_state.hpp"

namespace proctor {
namespace {

// An entry that is spread over shards has the greatest of its shares' kinds.
enum class ResultKind { excused, passed, unknown, failed };

ResultKind kind_of_result(const StageRecord& stage, const TestRecord& test) {
  const Outcome outcome = test.result.outcome;
  if (!stage.header.gates) {
    return ResultKind::excused;
  }
  if (is_missing(outcome) || (test.analysis && test.analysis->label == FailureLabel::infrastructure)) {
    return ResultKind::unknown;
  }
  if (is_failure(outcome)) {
    return ResultKind::failed;
  }
  const bool has_passed = outcome == Outcome::passed || outcome == Outcome::reused ||
                          outcome == Outcome::flaky || outcome == Outcome::xpassed;
  return has_passed ? ResultKind::passed : ResultKind::excused;
}

TestKey entry_key(const RunRecord& record, const StageRecord& stage, const TestRecord& test) {
  return {history_key(record, stage, test).stage, stage.header.step ? "" : test.id};
}

BranchFailure branch_failure(const BotRun& run, const RunRecord& record, const StageRecord& stage,
                             const TestRecord& test) {
  const auto seen = observe(record, stage, test);
  const Attempt* attempt = test.representative_attempt();
  return {.key = entry_key(record, stage, test),
          .test = test.id,
          .gpu = stage.header.gpus > 0 ? history_key(record, stage, test).gpu : "",
          .error = seen && seen->error ? *seen->error
                                       : ErrorFingerprint{.text = test.result.reason, .unclear = true},
          .cost = attempt != nullptr ? attempt->duration * std::max(1, stage.header.gpus) : Seconds(0),
          .commit = run.revision.commit,
          .run = run.id};
}

void add_post_merge_results(BranchReport& report, const BotRun& run, const RunRecord& record) {
  std::map<TestKey, ResultKind> kinds;
  for (const StageRecord& stage : record.stages) {
    for (const TestRecord& test : stage.tests) {
      const ResultKind kind = kind_of_result(stage, test);
      ResultKind& known = kinds[entry_key(record, stage, test)];
      if (kind == ResultKind::failed && known != kind) {
        report.failures.push_back(branch_failure(run, record, stage, test));
      }
      known = std::max(known, kind);
    }
  }
  for (const auto& [key, kind] : kinds) {
    if (kind != ResultKind::failed) {
      (kind == ResultKind::passed    ? report.passed
       : kind == ResultKind::excused ? report.excused
                                     : report.unknown)
          .push_back(key);
    }
  }
}

// A step's id is its command, which may be another at an older commit.
std::string probed_id(const ProbeRequest& probe, const RunRecord& record) {
  for (const StageRecord& stage : record.stages) {
    if (!stage.tests.empty() && entry_key(record, stage, stage.tests.front()) == probe.key) {
      return stage.tests.front().id;
    }
  }
  return probe.key.test;
}

}  // namespace

void report_to_watch(BotStore& store, const BotRun& run, const std::optional<RunRecord>& record,
                     ProbeOutcome unstarted) {
  BranchReport report{.run = run.id, .commit = run.revision.commit};
  if (run.probe) {
    report.kind = BranchReport::Kind::probe;
    report.breakage = run.probe->breakage;
    report.outcomes = {unstarted};
    if (record) {
      report.outcomes.clear();
      for (const JudgedExecution& one :
           judge_probe(*record, probed_id(*run.probe, *record), run.probe->error)) {
        report.outcomes.push_back(one.outcome);
      }
    }
    report.gpu_time = run.gpu_time + (record ? gpu_time_of(*record) : Seconds(0));
  } else if (run.thread.pull != 0 && run.verdict == Verdict::failed) {
    report.kind = BranchReport::Kind::failed_pull;
  } else if (run.is_post_merge() && record && !run.is_cancelled_or_superseded()) {
    add_post_merge_results(report, run, *record);
  } else {
    return;
  }
  store.watch().add({run.thread.repository, run.revision.branch}, report);
}

}  // namespace proctor
