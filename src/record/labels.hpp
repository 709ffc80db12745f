#pragma once

// What history says about a run's failures. It explains outcomes and never changes one.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "record/ids.hpp"

namespace proctor {

// In the order in which a change's author should look at them.
enum class FailureLabel { new_failure, unknown, flaky, also_on_target, infrastructure };

inline std::array<std::string_view, 5> names_of(FailureLabel /*label*/) {
  return {"new", "unknown", "flaky", "also_on_target", "infrastructure"};
}

// How the test fared in another run, beside this failure.
enum class Similarity {
  passed,
  same_error,
  other_error,
  other_cases,  // it failed there too, but some case that fails here did not
  unclear,      // it ended the same way, but the output does not show that the error is the same
  waived,       // and so it has no result
};

inline std::array<std::string_view, 6> names_of(Similarity /*similarity*/) {
  return {"passed", "same_error", "other_error", "other_cases", "unclear", "waived"};
}

// A list of runs that serves as evidence is cut to this many.
inline constexpr size_t k_most_cited_runs = 10;
// Any commit of the target branch that has no result may have broken or mended the test.
inline constexpr size_t k_most_unrun_commits = 3;

struct Comparison {
  RunId run = 0;
  std::string commit;
  Similarity result = Similarity::passed;
  std::string error;      // of that run
  std::string new_cases;  // with `other_cases`: "a, b and 3 more"
};

struct TargetEvidence {
  Comparison nearest;
  size_t commits_behind = 0;          // from there to where this change left the target branch
  size_t commits_unrun = 0;           // between there and this change, either way
  bool waived = false;                // there, and not here
  size_t streak = 0;                  // the runs in a row, back from `nearest`, that ended as it did
  std::vector<RunId> runs;            // of the streak
  std::optional<RunId> passed_since;  // on a later commit, which this change lacks
};

// Sources on which the test never passed are left out, since there it may be broken outright.
struct Flakiness {
  size_t failures = 0;  // of attempts
  size_t attempts = 0;
  size_t commits = 0;            // on which it both passed and failed
  std::vector<RunId> failed_in;  // on those commits, newest first
  std::vector<RunId> passed_in;

  double rate() const {
    return attempts == 0 ? 0 : static_cast<double>(failures) / static_cast<double>(attempts);
  }
};

struct FlakyEvidence {
  Flakiness history;
  bool same_error = false;
  bool only_this_change = false;  // with this error, neither on the target branch nor in other lines of work
  bool too_often = false;         // for its rate without this change, which `history` then holds
  size_t failures_here = 0;       // of this change's latest attempts
  size_t attempts_here = 0;
};

struct FailureAnalysis {
  TestRef test;
  FailureLabel label = FailureLabel::unknown;
  std::string error;  // one line
  std::optional<TargetEvidence> target;
  std::optional<FlakyEvidence> flaky;
  std::optional<Comparison> previous;
  std::optional<size_t> group;  // its place among the run's error groups
};

// Two or more tests with one error.
struct ErrorGroup {
  std::string error;
  std::vector<TestRef> tests;
};

}  // namespace proctor
