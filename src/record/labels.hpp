#pragma once

// What history says about a run's failures. It explains outcomes and never changes one.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/ids.hpp"

namespace proctor {

enum class FailureLabel { new_failure, unknown, flaky, also_on_target, infrastructure };

// Reports list failures in this order, lowest first. It is the order in which a change's author should read
// them.
constexpr int reading_order(FailureLabel label) {
  switch (label) {
    case FailureLabel::new_failure:
      return 0;
    case FailureLabel::unknown:
      return 1;
    case FailureLabel::flaky:
      return 2;
    case FailureLabel::also_on_target:
      return 3;
    case FailureLabel::infrastructure:
      return 4;
  }
  return 0;
}

struct ByReadingOrder {
  bool operator()(FailureLabel a, FailureLabel b) const { return reading_order(a) < reading_order(b); }
};

// False if the history or the infrastructure explains the failure.
constexpr bool may_be_caused_by_change(FailureLabel label) {
  return label == FailureLabel::new_failure || label == FailureLabel::unknown;
}

inline std::array<std::string_view, 5> names_of(FailureLabel /*label*/) {
  return {"new", "unknown", "flaky", "also_on_target", "infrastructure"};
}

// How the test's result in another run compares with this failure.
enum class Similarity {
  passed,
  same_error,
  other_error,
  other_cases,  // it failed there too, but some case that fails here did not
  unclear,      // it ended the same way, but the output does not show that the error is the same
  waived,       // it was waived there, and has no result
};

inline std::array<std::string_view, 6> names_of(Similarity /*similarity*/) {
  return {"passed", "same_error", "other_error", "other_cases", "unclear", "waived"};
}

// A list of runs that serves as evidence is cut to this many.
inline constexpr size_t k_most_cited_runs = 10;
// A commit of the target branch that has no result may have broken or fixed the test. So a result on that
// branch decides a label only if at most this many such commits lie between it and the change.
inline constexpr size_t k_most_unrun_commits = 3;

// The test's result in another run, compared with this failure.
struct Comparison {
  RunId run = 0;
  std::string commit;
  Similarity result = Similarity::passed;
  std::string error;      // the error in that run
  std::string new_cases;  // with `other_cases`, the cases that fail only here: "a, b and 3 more"
};

// What the runs of the target branch show about a failure.
struct TargetEvidence {
  Comparison nearest;
  // The number of commits from `nearest` forward to where this change left the target branch.
  size_t commits_behind = 0;
  // The number of commits without a result between `nearest` and this change, in either direction.
  size_t commits_unrun = 0;
  // True if what fails here had a waiver in `nearest`, and has none here.
  bool waived = false;
  // The number of consecutive runs, from `nearest` backwards, that ended as `nearest` did.
  size_t streak = 0;
  std::vector<RunId> runs;  // the runs of that streak
  // A run in which the test passed on a later commit, which this change lacks.
  std::optional<RunId> passed_since;
  // In a run of the branch itself, a run that is still testing one of the commits without a result.
  std::optional<RunId> awaited;
};

// The counts leave out sources on which the test never passed, because there it may simply be broken.
struct Flakiness {
  size_t failures = 0;  // attempts that failed
  size_t attempts = 0;
  size_t commits = 0;            // commits on which the test both passed and failed
  std::vector<RunId> failed_in;  // runs of those commits, newest first
  std::vector<RunId> passed_in;

  double rate() const {
    return attempts == 0 ? 0 : static_cast<double>(failures) / static_cast<double>(attempts);
  }
};

struct FlakyEvidence {
  Flakiness history;
  bool same_error = false;
  // True if the test has flaked with this error neither on the target branch nor in another series.
  bool only_this_change = false;
  // True if the test fails here more often than its rate without this change explains. `history` then holds
  // that rate.
  bool too_often = false;
  size_t failures_here = 0;  // among this change's latest attempts
  size_t attempts_here = 0;
};

struct FailureAnalysis {
  TestRef test;
  FailureLabel label = FailureLabel::unknown;
  std::string error;  // one line
  std::optional<TargetEvidence> target;
  std::optional<FlakyEvidence> flaky;
  std::optional<Comparison> previous;
  std::optional<size_t> group;  // an index into the run's error groups
};

// Two or more tests that failed with the same error.
struct ErrorGroup {
  std::string error;
  std::vector<TestRef> tests;
};

}  // namespace proctor
