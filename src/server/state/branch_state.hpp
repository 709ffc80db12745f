#pragma once

// What the server knows about a watched branch.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "bisect/search.hpp"
#include "evidence/gate/test_evidence.hpp"

namespace proctor {

// One test's failure in a run after a push.
struct BranchFailure {
  TestKey key;
  std::string test;  // its id, which the key of a step lacks
  std::string gpu;
  ErrorFingerprint error;
  Seconds cost{};  // of one attempt, on all its GPUs
  std::string commit;
  RunId run = 0;
  std::string breakage;  // the id of the one that began with this failure, if any did
};

// What an ended run hands over to the watch on its branch.
struct BranchReport {
  enum class Kind { post_merge, probe, failed_pull };

  Kind kind = Kind::post_merge;
  RunId run = 0;
  std::string commit;
  // After a push, each test is in one of these four.
  std::vector<TestKey> passed;
  std::vector<TestKey> excused;  // it is waived, skipped or disabled
  std::vector<TestKey> unknown;  // it has no result, or the infrastructure failed
  std::vector<BranchFailure> failures;
  // These three are a probe's.
  std::string breakage;
  std::vector<ProbeOutcome> outcomes;
  Seconds gpu_time{};
};

struct TestedAt {
  std::string commit;
  RunId run = 0;
};

// "Newest" and "after" follow the order of commits, and for one commit that of the runs' ids.
struct TestStanding {
  TestKey key;
  TestedAt passed;                      // the newest pass
  TestedAt cleared;                     // the newest result that is no failure
  std::vector<BranchFailure> failures;  // those after `cleared`, oldest first
};

struct BranchTests {
  TestedAt newest;
  std::vector<TestStanding> tests;  // those of `newest`
};

struct CulpritCommit {
  std::string commit;
  std::string subject;
  int pull = 0;        // 0 after a direct push
  std::string author;  // the login of the pull request's author
};

// Tests that began to fail together, with the same error, and the search for the commit that broke them.
struct Breakage {
  struct Probe {
    RunId run = 0;  // 0 if it has left no report
    std::string commit;
    std::vector<ProbeOutcome> outcomes;
  };

  std::string id;
  std::vector<BranchFailure> failures;  // only the first is searched for
  // From the last pass to the first failure. It holds only the latter if the failure is merely repeated.
  std::vector<BisectCommit> commits;
  size_t fingerprinted = 0;  // how many of `commits` have been looked at
  bool is_open = true;
  std::string awaited;  // the commit of a probe that has been queued, and has not reported
  std::vector<Probe> probes;
  Seconds gpu_time{};
  std::optional<CulpritCommit> culprit;
  std::string ended_by;  // the commit from which none of its tests fails
  std::optional<WallTime> ended;
};

struct BranchState {
  std::string repository;
  std::string branch;
  TestedAt tip;  // the newest commit that has a report
  bool is_red = false;
  bool has_new_failures = false;  // some failures belong to no breakage yet
  // Commits whose open runs may show where those began.
  std::vector<std::string> awaited;
  std::vector<Breakage> breakages;  // oldest first
};

}  // namespace proctor
