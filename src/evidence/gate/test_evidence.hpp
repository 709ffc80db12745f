#pragma once

// What runs have shown, in the form in which the gate keeps it. It outlives the runs' own records.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/error_fingerprint.hpp"
#include "plan/plan.hpp"

namespace proctor {

// Names a test in every commit, whichever shard holds it.
struct TestKey {
  std::string stage;  // without a shard number
  std::string test;   // empty for a step, which stays the same test if its command changes
  // These two are set for an entry whose cases are spread over shards. Each share counts as a test.
  int share = 0;
  int shares = 1;

  TestKey entry() const { return {stage, test}; }
  auto operator<=>(const TestKey&) const = default;
};

// A test that --test has named inside an entry gets that entry's key.
inline TestKey key_of(const StageDefinition& stage, const PlannedTest& test) {
  const std::string& entry = test.holder.empty() ? test.id : test.holder;
  return {stage.name, stage.is_step() ? "" : entry, test.shard.index, test.shard.count};
}

// The code that a pull request's run tests.
struct PullContent {
  int pull = 0;
  std::string head;
  std::string branch;  // the target branch
  std::string base;    // the target branch's commit
  std::string tree;
};

// What one run showed about one test of a pull request.
struct TestEvidence {
  TestKey key;
  PullContent content;
  RunId run = 0;
  size_t index = 0;  // among the run's tests
  // Orders evidence without a clock. A failure has the position of the moment when it was seen, and anything
  // else that of its run's start. So a pass never counts as later than a failure that it overlapped. Reuse
  // that is planned has the position of the history from which it was planned.
  std::int64_t position = 0;
  WallTime time;

  std::string fingerprint;  // empty if the result has none
  std::string forecast;     // the fingerprint that was expected before the run
  std::string waivers;      // as in GateTest
  std::string place;        // for a failure, the `place_of` its test
  // The observed fingerprints that were true of the code too. For reuse, those of the proofs that it rests
  // on.
  std::vector<std::string> observed;
  Outcome outcome = Outcome::not_run;
  bool reused = false;  // as a whole, or in some parts of a split entry
  // These count attempts. A skip or an expected failure is neither a pass nor a failure.
  size_t attempts = 0;
  size_t passes = 0;
  size_t failures = 0;
  std::optional<ErrorFingerprint> error;

  bool whole = true;      // false if only a part of the entry ran, which can fail it but not prove it
  bool waived = false;    // it ran under XFAIL or UNSTABLE
  bool borrowed = false;  // it ran under --list, so its stage may not have this test
  bool measured = false;  // it adds to a coverage total, so it can pass only together with the others
  bool lasting = false;   // it matters for other trees too: the test has failed, or must pass repeatedly
};

// What a run of the target branch showed.
struct TargetResult {
  std::string commit;
  // Without a test, this says that every test of the stage has a result on the commit.
  std::string stage;
  std::optional<std::string> test;
  std::optional<ErrorFingerprint> error;  // set if the test failed
  std::string branch;  // a commit may be on several, and its result on one excuses nothing on another
};

// The last failure of a fingerprint, in any run of the repository.
struct FingerprintFailure {
  RunId run = 0;
  std::int64_t position = 0;
};

struct GateHistory {
  // Of the pull request, and of those that have shared a head with it, in any order.
  std::vector<TestEvidence> evidence;
  std::vector<TargetResult> target;
  // By fingerprint. A failure ends the reuse that is older, whoever had it.
  std::map<std::string, FingerprintFailure> failed;
  std::int64_t position = 0;  // the last one that was given out
};

}  // namespace proctor
