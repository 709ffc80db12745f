#include "bisect/probe_judge.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"

namespace proctor {
namespace {

// The attempts that make up one execution of the test, one from each shard.
using Execution = std::vector<Attempt>;

// For a text such as "speed is 3, below the floor", returns "speed below".
std::optional<std::string> breached_bound(std::string_view error) {
  const std::string_view metric = error.substr(0, error.find(" is "));
  const size_t below = error.find(" below ");
  const size_t above = error.find(" above ");
  if (metric == error || contains(metric, ": ") || below == above) {
    return std::nullopt;
  }
  return std::string(metric) + (below < above ? " below" : " above");
}

std::vector<Attempt> attempts_with_result(const TestRecord& test) {
  std::vector<Attempt> attempts = test.whole_attempts();
  std::erase_if(attempts, [](const Attempt& attempt) { return is_missing(attempt.outcome); });
  // An entry that runs in parts can miss a floor's metric although no attempt has failed.
  if (is_failure(test.result.outcome) && std::ranges::none_of(attempts, is_failure, &Attempt::outcome)) {
    for (Attempt& attempt : attempts) {
      attempt.outcome = test.result.outcome;
      attempt.reason = test.result.reason;
    }
  }
  return attempts;
}

std::vector<const TestRecord*> records_of(const RunRecord& run, const std::string& id) {
  std::vector<const TestRecord*> records;
  for (const StageRecord& stage : run.stages) {
    const auto test = std::ranges::find(stage.tests, id, &TestRecord::id);
    if (!stage.header.only_needed && test != stage.tests.end()) {
      records.push_back(&*test);
    }
  }
  return records;
}

std::vector<Execution> executions_of(const std::vector<const TestRecord*>& shards) {
  std::vector<Execution> executions;
  for (const TestRecord* shard : shards) {
    std::vector<Attempt> attempts = attempts_with_result(*shard);
    executions.resize(std::max(executions.size(), attempts.size()));
    for (size_t round = 0; round < attempts.size(); ++round) {
      executions[round].push_back(std::move(attempts[round]));
    }
  }
  // A pass in some of the shards says nothing about the others.
  std::erase_if(executions, [&](const Execution& execution) {
    return execution.size() < shards.size() && std::ranges::none_of(execution, is_failure, &Attempt::outcome);
  });
  return executions;
}

std::vector<const Attempt*> failures_in(const Execution& execution) {
  std::vector<const Attempt*> failures;
  for (const Attempt& attempt : execution) {
    if (is_failure(attempt.outcome)) {
      failures.push_back(&attempt);
    }
  }
  return failures;
}

bool is_real_pass(Outcome outcome) {
  return outcome == Outcome::passed || outcome == Outcome::xpassed || outcome == Outcome::flaky;
}

JudgedExecution judge_failure(const std::vector<const Attempt*>& failures,
                              const std::optional<ErrorFingerprint>& error) {
  const ErrorFingerprint found = error_fingerprint(failures);
  const Attempt& last = *failures.back();
  const bool is_same = error ? is_same_failure(found, *error) : !last.missing;
  const ProbeOutcome otherwise = last.missing ? ProbeOutcome::missing : ProbeOutcome::other_error;
  return {is_same ? ProbeOutcome::failed : otherwise, found.text, last.log};
}

JudgedExecution judge_without_failure(const Execution& execution,
                                      const std::optional<ErrorFingerprint>& error) {
  bool has_pass = false;
  for (const Attempt& attempt : execution) {
    has_pass = has_pass || is_real_pass(attempt.outcome);
    for (const CaseResult& result : attempt.cases) {
      has_pass = has_pass || is_real_pass(result.outcome);
      if (error && !is_real_pass(result.outcome) && std::ranges::binary_search(error->cases, result.id)) {
        return {ProbeOutcome::skipped, fmt::format("{} is {}", result.id, to_string(result.outcome)),
                attempt.log};
      }
    }
  }
  const Attempt& last = execution.back();
  return has_pass ? JudgedExecution{ProbeOutcome::passed, "", last.log}
                  : JudgedExecution{ProbeOutcome::skipped, last.reason, last.log};
}

JudgedExecution explain_no_execution(const RunRecord& run, const std::vector<const TestRecord*>& shards) {
  if (shards.empty()) {
    return {ProbeOutcome::missing, "the run has no such test"};
  }
  std::string first_gap;  // a step without a result explains more than the test that waited for it
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (first_gap.empty() && is_missing(test.result.outcome) && !test.result.reason.empty()) {
        first_gap = stage.header.name + ": " + test.result.reason;
      }
      if (const Attempt* attempt = test.representative_attempt();
          attempt != nullptr && is_failure(test.result.outcome)) {
        return {ProbeOutcome::not_built, stage.header.name + ": " + describe_failure(*attempt), attempt->log};
      }
    }
  }
  const TestResult& result = shards.front()->result;
  return {result.outcome == Outcome::waived ? ProbeOutcome::skipped : ProbeOutcome::no_result,
          first_gap.empty() ? result.reason : first_gap};
}

}  // namespace

bool is_same_failure(const ErrorFingerprint& one, const ErrorFingerprint& other) {
  if (const auto bound = breached_bound(one.text); bound && bound == breached_bound(other.text)) {
    return true;
  }
  const auto is_part = [](Similarity similarity) {
    return similarity == Similarity::same_error || similarity == Similarity::unclear;
  };
  return is_part(compare_errors(one, other)) || is_part(compare_errors(other, one));
}

std::optional<ErrorFingerprint> first_error(const RunRecord& run, const std::string& test) {
  for (const Execution& execution : executions_of(records_of(run, test))) {
    if (const auto failures = failures_in(execution); !failures.empty() && !failures.back()->missing) {
      return error_fingerprint(failures);
    }
  }
  return std::nullopt;
}

std::vector<JudgedExecution> judge_probe(const RunRecord& run, const std::string& test,
                                         const std::optional<ErrorFingerprint>& error) {
  const auto shards = records_of(run, test);
  std::vector<JudgedExecution> judged;
  std::optional<JudgedExecution> unusable;
  for (const Execution& execution : executions_of(shards)) {
    const auto failures = failures_in(execution);
    JudgedExecution one =
        failures.empty() ? judge_without_failure(execution, error) : judge_failure(failures, error);
    if (one.outcome == ProbeOutcome::passed &&
        std::ranges::count(execution, Outcome::flaky, &Attempt::outcome) > 0) {
      judged.push_back({ProbeOutcome::failed, "it passed only when a plugin ran it again", one.log});
    }
    if (one.outcome == ProbeOutcome::passed || one.outcome == ProbeOutcome::failed) {
      judged.push_back(std::move(one));
    } else {
      unusable = std::move(one);
    }
  }
  if (unusable || judged.empty()) {
    judged.push_back(unusable ? *unusable : explain_no_execution(run, shards));
  }
  return judged;
}

}  // namespace proctor
