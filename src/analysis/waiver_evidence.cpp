#include "analysis/waiver_evidence.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "catalog/conventions.hpp"
#include "plan/pytest_entry.hpp"

namespace proctor {
namespace {

std::set<std::string> platforms_of(const RunHeader& run, const StageHeader& stage, const TestRecord& test,
                                   const GpuTypes& types) {
  if (stage.gpu != k_any_gpu) {
    return {stage.gpu};
  }
  std::set<std::string> scopes;
  for (const Attempt& attempt : test.attempts) {
    for (size_t i = 0; is_failure(attempt.outcome) && i < run.gpu_indices.size(); ++i) {
      const GpuType* type = types.of_device(run.gpus.at(i));
      if (std::ranges::count(attempt.gpus, run.gpu_indices[i]) > 0 && type != nullptr && type->capability) {
        scopes.insert(architecture_scope(type->capability->sm()));
      }
    }
  }
  return scopes.empty() ? std::set{std::string(leading_gpu_type(stage.name))} : scopes;
}

std::vector<std::string> failed_parts(const TestRecord& test, bool repeated) {
  std::vector<std::string> parts;
  for (const CaseResult& result : test.cases(repeated)) {
    if (is_failure(result.outcome) && !target_path(result.id).ends_with(".py") &&
        !result.id.starts_with(test.id + "::")) {
      return {test.id};
    }
    if (is_failure(result.outcome)) {
      parts.push_back(result.id);
    }
  }
  return parts.empty() ? std::vector{test.id} : parts;
}

const CaseResult* first_skipped_case(const TestRecord& test) {
  for (const Attempt& attempt : test.attempts) {
    if (const auto found = std::ranges::find(attempt.cases, Outcome::skipped, &CaseResult::outcome);
        found != attempt.cases.end()) {
      return &*found;
    }
  }
  return nullptr;
}

TrialResult judge_trial(const Trial& trial, const TestRecord& test, int repeat) {
  TrialResult result{trial.stage};
  const auto passed = [](const Attempt& attempt) {
    return attempt.outcome == Outcome::passed || attempt.outcome == Outcome::xpassed;
  };
  result.passes = static_cast<int>(std::ranges::count_if(test.attempts, passed));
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

}  // namespace

std::vector<Waiver> failures_to_waive(const RunRecord& run, const GpuTypes& types) {
  std::vector<Waiver> waivers;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      if (stage.header.step || !is_failure(test.result.outcome)) {
        continue;
      }
      for (const std::string& scope : platforms_of(run.header, stage.header, test, types)) {
        for (const std::string& part : failed_parts(test, run.header.repeat > 0)) {
          waivers.push_back({scope, part});
        }
      }
    }
  }
  return waivers;
}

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
  std::map<std::pair<std::string, std::string>, const TestRecord*> tests;
  for (const StageRecord& stage : run.stages) {
    for (const TestRecord& test : stage.tests) {
      tests[{stage.header.name, test.id}] = &test;
    }
  }
  std::vector<WaiverVerdict> verdicts;
  for (const auto& of_waiver : trials) {
    WaiverVerdict& verdict = verdicts.emplace_back();
    for (const Trial& trial : of_waiver) {
      const TestRecord* test = tests[{trial.stage, trial.test}];
      if (!trial.obstacle.empty() || test == nullptr) {
        verdict.results.push_back({.stage = trial.stage, .detail = trial.obstacle});
      } else if (!trial.inside || test->attempts.empty() ||
                 !std::ranges::all_of(test->attempts, &Attempt::missing)) {
        verdict.results.push_back(judge_trial(trial, *test, repeat));
      }
    }
    if (!verdict.results.empty()) {
      verdict.outcome = std::ranges::max(verdict.results, {}, [](const TrialResult& result) {
                          return severity(result.outcome);
                        }).outcome;
    }
  }
  return verdicts;
}

}  // namespace proctor
