#pragma once

// Decides the commit status `proctor` of a pull request's head.

#include <string>
#include <string_view>
#include <vector>

#include "evidence/gate/requirements.hpp"

namespace proctor {

enum class GateState { success, pending, failure, error };

std::string_view to_string(GateState state);

// What the pull request's runs are doing on its head.
enum class Activity {
  idle,
  stopped,  // the last run was cancelled or is incomplete
  partial_run,
  full_run,  // or a retry
};

struct Circumstances {
  Activity activity = Activity::idle;
  bool approved = false;    // someone on the skip list accepts that required stages are lacking
  bool overridden = false;  // by `skip` or `reuse-pipeline`
};

struct PassTally {
  size_t passes = 0;
  size_t failures = 0;

  bool operator==(const PassTally&) const = default;
};

struct GateFailure {
  GateTest test;
  TestEvidence evidence;  // of its latest failure
  PassTally tally;        // on the content on which it failed
  // True if no pass can clear it, because a test that must pass repeatedly has failed on this very content.
  bool is_final = false;
  // True if it would not stand if the target failed in the same way, and the target has no result for it.
  bool awaits_target = false;
  bool fails_on_base = false;  // with any error
};

struct GateFlake {
  TestKey key;
  PassTally tally;
};

// A test whose reused result no longer counts.
struct GateWithdrawal {
  TestKey key;
  RunId failed_in = 0;
};

struct Gate {
  GateState state = GateState::pending;
  size_t required = 0;
  std::vector<GateFailure> standing;
  std::vector<GateFailure> excused;       // not required, and the target fails with the same error
  std::vector<TestKey> missing;           // required, and neither proven nor among `standing`
  std::vector<GateWithdrawal> withdrawn;  // those of `missing` that have failed elsewhere since their reuse
  std::vector<GateFlake> flaky;
  std::vector<TestKey> owing_repeats;  // tests that have not yet run as often as they must, required or not
  std::vector<std::string> only_skipped;  // GPU stages in which every required test skipped itself
  std::vector<std::string> lacking;       // stages; empty once that is approved
  bool needs_approval = false;
  bool proven = false;  // the evidence alone gives `success`
};

Gate decide_gate(const Requirements& requirements, const GateHistory& history,
                 const Circumstances& circumstances = {});

struct GateProof {
  TestKey key;
  RunId run = 0;                       // the pull request's run that has produced or reused the result
  Outcome outcome = Outcome::not_run;  // `reused` if that run has not executed the test
};

// Returns the results on which `decide_gate` takes the required tests to be proven. A failure of such a test
// may stand all the same.
std::vector<GateProof> list_proofs(const Requirements& requirements, const GateHistory& history);

}  // namespace proctor
