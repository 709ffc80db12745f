#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "evidence/fingerprint.hpp"
#include "evidence/observation_store.hpp"
#include "record/ids.hpp"
#include "record/outcome.hpp"

namespace proctor {

// What one run has shown about one fingerprint.
struct StoredResult {
  // The numbers are stored.
  enum class Kind {
    proof = 0,    // a result that may be reused
    failure = 1,  // an attempt failed, whatever became of its test and its run
    // The entry is running, or was when its run was killed. One of its cases may have failed unreported.
    unfinished = 2,
  };

  Kind kind = Kind::proof;
  RunId run = 0;
  // A proof dates from the start of its first attempt, and a failure from its end. So a failure outranks a
  // pass that overlaps it.
  WallTime time;
  std::string owner;  // as in ReuseScope

  // The remaining members are set only for a proof.
  Outcome outcome = Outcome::passed;
  std::string reason;
  bool has_several_cases = false;
  std::string whole;  // for an observed pass, the fingerprint of its stage's whole inputs
  // If parts of the entry were reused, the time of the oldest one. The proof's age counts from then.
  std::optional<WallTime> oldest;
};

struct NewProof {
  std::string subject;  // see Fingerprinter::subject
  Fingerprint fingerprint;
  StoredResult result;
};

// What a run adds to the store in one transaction. The lists of texts hold fingerprints.
struct EvidenceChanges {
  std::vector<NewProof> proofs;
  std::vector<std::string> withdrawn;  // proofs of this run that no longer count
  std::vector<std::string> failures;
  std::vector<std::string> begun;     // these entries are unfinished from now on
  std::vector<std::string> finished;  // and these no longer
  std::vector<NewObservation> observations;
  std::vector<NewMiss> misses;

  bool empty() const {
    return proofs.empty() && withdrawn.empty() && failures.empty() && begun.empty() && finished.empty() &&
           observations.empty() && misses.empty();
  }
};

// A proof, with what its fingerprint was made from.
struct PastProof {
  RunId run = 0;
  Terms terms;  // as `without_values` gives them
  std::optional<InputFiles> files;
};

// The evidence of one project.
class EvidenceStore {
 public:
  virtual ~EvidenceStore() = default;

  // Passes the results to `visit`, the latest first, for as long as it returns true.
  virtual Result<> visit_results(const std::string& fingerprint,
                                 const std::function<bool(const StoredResult&)>& visit) = 0;
  // A time until which the fingerprint may have had a failure that could not be stored.
  virtual WallTime lost_failure(const std::string& fingerprint) = 0;
  // The test's latest proof, at any fingerprint.
  virtual Result<std::optional<PastProof>> last_proof(const std::string& subject,
                                                      const std::string& owner) = 0;
  virtual ObservationStore& observations() = 0;

  // A failure and an unfinished entry are dated `now`, or else just after the latest result at their
  // fingerprint, in case the clock was set back. If the changes cannot be stored, their failures and
  // withdrawals still count, through `lost_failure`.
  virtual Result<> write(RunId run, const std::string& owner, const EvidenceChanges& changes,
                         WallTime now) = 0;
};

}  // namespace proctor
