#pragma once

// The search for the commit that broke a test. It keeps no state: the commits and the results so far decide
// the next step, so a caller that stores the results can resume it at any time.
//
// A broken commit is taken to fail every time, and any other to fail only by chance. One pass therefore
// clears a commit and those before it, but only many failures in a row convict one.

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace proctor {

// A test that fails one time in five by chance fails this often in a row about once in 78,000 tries.
inline constexpr int k_default_confirmations = 7;

struct BisectCommit {
  std::string id;
  // The test's fingerprint at this commit, or empty if it is unknown. It only guides the choice of commits:
  // a culprit and its parent are always run themselves.
  std::string fingerprint;
};

enum class ProbeOutcome {
  passed,
  failed,       // with the error that is being bisected
  other_error,  // the test failed in another way
  not_built,    // the project's files have errors, or a stage that the test needs has failed
  missing,      // the commit has no such test
  skipped,      // the test skipped itself, or what fails in it is waived
  no_result,    // the infrastructure failed, or the run was stopped
};

inline std::array<std::string_view, 7> names_of(ProbeOutcome /*outcome*/) {
  return {"passed", "failed", "other_error", "not_built", "missing", "skipped", "no_result"};
}

// One execution of the test, or one try to execute it.
struct ProbeResult {
  std::string commit;
  ProbeOutcome outcome = ProbeOutcome::no_result;
  // True if it was known before the search. Such a pass or failure narrows the range, and confirms nothing.
  bool stored = false;
};

// Asks for the test to be executed `runs` times at a commit. The caller must then add at least one result for
// that commit, even if it is `no_result`.
struct BisectProbe {
  std::string commit;
  int runs = 1;
};

enum class BisectFinding {
  culprit,
  flaky,           // the test both passes and fails at the bad end, or fails by chance too often to tell
  bad_passes,      // the test passes at the bad end
  bad_untestable,  // the bad end gives neither a pass nor the error
  good_fails,      // the error is older than the good end
  untestable,      // the failure is confirmed, but commits that cannot be judged hide where it began
  unconfirmed,     // the first failing commit could not be run often enough
};

inline std::array<std::string_view, 7> names_of(BisectFinding /*finding*/) {
  return {"culprit", "flaky", "bad_passes", "bad_untestable", "good_fails", "untestable", "unconfirmed"};
}

struct BisectConclusion {
  BisectFinding finding = BisectFinding::unconfirmed;
  // The commits that may have broken the test, oldest first. With a culprit, it is the only one.
  std::vector<std::string> candidates;

  std::optional<std::string> culprit() const {
    return finding == BisectFinding::culprit ? std::optional(candidates.front()) : std::nullopt;
  }
  // True if the bad end has failed, and it or an earlier commit has failed too often for chance.
  bool confirms_failure() const {
    return finding == BisectFinding::culprit || finding == BisectFinding::untestable;
  }
};

using BisectStep = std::variant<BisectProbe, BisectConclusion>;

// `commits` run from the good end to the bad end, each the first parent of the next, and are at least two.
// The order of `results` plays no part. A culprit must fail `confirmations` times without a pass, and its
// parent must pass half as often. Both must do more once the test has failed by chance.
BisectStep next_bisect_step(const std::vector<BisectCommit>& commits, const std::vector<ProbeResult>& results,
                            int confirmations = k_default_confirmations);

// The number of commits after the good end whose fingerprint may differ from their parent's.
size_t count_relevant_commits(const std::vector<BisectCommit>& commits);

}  // namespace proctor
