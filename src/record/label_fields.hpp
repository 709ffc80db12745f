#pragma once

// The form in which a failure's analysis is stored (see base/json.hpp). Users' stores hold these keys, so a
// key may be added but never renamed.

#include "record/labels.hpp"

namespace proctor {

void fields(const auto& visit, TestRef& test) {
  visit("stage", test.stage);
  visit("test", test.test);
}

void fields(const auto& visit, Comparison& comparison) {
  visit("run", comparison.run);
  visit("commit", comparison.commit);
  visit("result", comparison.result);
  visit("error", comparison.error);
  visit("new_cases", comparison.new_cases);
}

void fields(const auto& visit, TargetEvidence& target) {
  fields(visit, target.nearest);
  visit("commits_behind", target.commits_behind);
  visit("commits_unrun", target.commits_unrun);
  visit("waived", target.waived);
  visit("streak", target.streak);
  visit("runs", target.runs);
  visit("passed_since", target.passed_since);
  visit("awaited", target.awaited);
}

void fields(const auto& visit, Flakiness& history) {
  visit("failures", history.failures);
  visit("attempts", history.attempts);
  visit("commits", history.commits);
  visit("failed_in", history.failed_in);
  visit("passed_in", history.passed_in);
}

void fields(const auto& visit, FlakyEvidence& flaky) {
  fields(visit, flaky.history);
  visit("same_error", flaky.same_error);
  visit("only_this_change", flaky.only_this_change);
  visit("too_often", flaky.too_often);
  visit("failures_here", flaky.failures_here);
  visit("attempts_here", flaky.attempts_here);
}

void fields(const auto& visit, FailureAnalysis& failure) {
  fields(visit, failure.test);
  visit("label", failure.label);
  visit("error", failure.error);
  visit("target", failure.target);
  visit("flaky", failure.flaky);
  visit("previous", failure.previous);
  visit("group", failure.group);
}

void fields(const auto& visit, ErrorGroup& group) {
  visit("error", group.error);
  visit("tests", group.tests);
}

}  // namespace proctor
