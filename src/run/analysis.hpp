#pragma once

// What history says about a run's failures. It explains outcomes and never changes one.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "run/ids.hpp"

namespace proctor {

// In the order in which a change's author should look at them.
enum class FailureLabel { new_failure, unknown, flaky, also_on_target, infrastructure };

inline std::array<std::string_view, 5> names_of(FailureLabel /*label*/) {
  return {"new", "unknown", "flaky", "also_on_target", "infrastructure"};
}

// How the test fared in another run, beside this failure. With `other_cases`, it failed there too, but some
// case that fails here did not.
enum class Likeness { passed, same_error, other_error, other_cases };

inline std::array<std::string_view, 4> names_of(Likeness /*likeness*/) {
  return {"passed", "same_error", "other_error", "other_cases"};
}

// A list of runs that serves as evidence is cut to this many.
inline constexpr size_t k_most_cited_runs = 10;
// A pass on the target branch that lies further back than this cannot blame a change.
inline constexpr size_t k_most_commits_behind = 50;

struct Comparison {
  RunId run = 0;
  std::string commit;
  Likeness result = Likeness::passed;
  std::string error;  // of that run
};

struct TargetEvidence {
  Comparison nearest;
  size_t commits_behind = 0;          // from there to where this change left the target branch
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
  bool only_this_change = false;  // it has flaked neither on the target branch nor in other lines of work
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
