#pragma once

#include <string>
#include <vector>

#include "evidence/gate/test_evidence.hpp"

namespace proctor {

struct GateTest {
  TestKey key;
  std::string fingerprint;  // as forecast from the files; empty on doubt
  // The test's stored observed fingerprints, of passes and of failures, whose paths are the same in this
  // tree.
  std::vector<std::string> observed;
  bool required = false;
  // For an unwaived test or an added entry, how often it must pass. It is 0 for any other test.
  int repeats = 0;
  bool needs_gpu = false;
  bool waived = false;         // by XFAIL or UNSTABLE
  bool on_target = false;      // the target branch runs it too
  bool failed_before = false;  // in this pull request
  // A digest of the waivers of the entry and of its cases; empty if there are none. A head that is tested
  // alone has its target's waivers, so the tree does not determine them.
  std::string waivers;
  std::vector<TestKey> former;  // entries that have failed in stages which no longer run this test
};

// What the gate must know of the files of one tested tree.
struct Requirements {
  PullContent content;
  WallTime oldest;  // earlier results prove nothing
  // The required tests, and the others that have failed or are about to run. None of them has a SKIP waiver.
  std::vector<GateTest> tests;
  std::vector<TestKey> gone;  // entries that have failed, and are now removed or have a SKIP waiver

  // The next two hold stages that the target requires. The pull request has removed or weakened the first
  // kind. The second kind is intact but needs a flag to run, and is lacking until all its tests are proven.
  std::vector<std::string> lacking;
  std::vector<std::string> unselected;
  bool target_unreadable = false;
  bool has_errors = false;  // no full run can be planned, so `tests` may not be complete
  std::string exemption;    // the target's rule that leaves nothing to run
};

}  // namespace proctor
