#pragma once

#include <optional>
#include <string>
#include <vector>

#include "evidence/fingerprinter.hpp"
#include "evidence/path_states.hpp"
#include "evidence/reuse_rule.hpp"

namespace proctor {

// The stored observations of one test, compared with the checkout.
class ObservedProofs {
 public:
  struct Compared {
    StoredObservation stored;
    bool is_own = false;  // it is of the test as it is planned, and not of the entry that holds it
    Match match = Match::differs;
  };

  // The first of `keys` is the test's own. Observations from before `since` are taken to differ, but
  // for the latest, by which `why` can tell that a pass is too old.
  ObservedProofs(EvidenceStore& store, const Fingerprinter::Taken& taken, std::vector<ObservationKey> keys,
                 PathStates& states, WallTime since);

  // Of every owner, the latest first.
  const std::vector<Compared>& all() const { return m_all; }
  const ObservationKey& key() const { return m_keys.front(); }
  // The latest observation or doubt of a pass of this part. An empty `part` means the whole entry.
  const StoredObservation* last_pass(const ReuseScope& scope, const std::string& part) const;
  // The files of a split entry, when it was last observed.
  std::vector<ObservedPart> last_parts(const ReuseScope& scope) const;
  Reach reach(const ReuseScope& scope, const std::string& part) const;
  // The fingerprints of the whole entry that hold.
  std::vector<std::string> holding(const ReuseScope& scope) const;

  struct Proof {
    ReusedResult result;
    const StoredObservation* observation = nullptr;
  };
  // `asking` is the run that asks, or 0.
  tl::expected<Proof, Unproven> find(const ReusePolicy& policy, const std::string& part, WallTime now,
                                     RunId asking = 0) const;

  // The fingerprints whose passes a failure ends, whoever had them. `file` is where it happened, if the entry
  // was split and that is known.
  std::vector<std::string> ended_by_failure(const std::optional<std::string>& file) const;

 private:
  EvidenceStore* m_store;
  std::string m_whole;
  std::vector<std::string> m_related;
  std::vector<ObservationKey> m_keys;
  std::vector<Compared> m_all;
};

// True if the run of this scope may use what that owner has stored.
bool trusts(const ReuseScope& scope, const std::string& owner);

// Whether a test's observations may prove anything.
struct ObservationStanding {
  bool is_observed = false;  // and the store can say whether there was a miss
  MissesByFile misses;

  // The miss that has turned observation off for this file of a split entry. That of any file does so for the
  // entry as a whole, which an empty name means.
  std::optional<ReuseMiss> miss(const std::string& file) const;
  bool counts(const std::string& file) const { return is_observed && !miss(file); }
  bool counts_for_some_file() const { return is_observed && !misses.contains(""); }
};

// `test` is as in NewMiss, and its stage is observed.
ObservationStanding find_standing(ObservationStore& store, const ReuseScope& scope, const std::string& test);

}  // namespace proctor
