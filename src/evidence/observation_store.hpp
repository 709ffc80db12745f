#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "evidence/input_files.hpp"
#include "evidence/observed_path.hpp"
#include "evidence/reuse.hpp"

namespace proctor {

// A sum of digests. It stands for the states of many paths, whatever their order, and adding a path to it
// takes a nanosecond. The digests are salted, because anyone who knew them could find other contents with the
// same sum.
struct StateSum {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  StateSum& operator+=(const StateSum& other) {
    high += other.high;
    low += other.low;
    return *this;
  }
  StateSum operator-() const { return {0 - high, 0 - low}; }
  bool operator==(const StateSum&) const = default;
};

// The state of a set of observed paths. Each path is in one of the sums.
struct ObservedState {
  StateSum sources;
  StateSum outputs;  // of steps
  StateSum cached;
};

// A stored set holds numbers, each made of a path's id and its use.
using PathUse = std::uint32_t;
inline constexpr PathUse k_uses_per_path = 6;
using PathSetId = std::int64_t;

// One file of a split entry, within the observation of that entry.
struct ObservedPart {
  std::string name;         // as in StoredObservation::part
  std::string fingerprint;  // of its pass; empty if it had none

  std::string file() const { return name.substr(0, name.rfind(' ')); }
};

// What a test looked at, and what it found there. It proves nothing without a proof at its fingerprint.
struct StoredObservation {
  std::int64_t id = 0;
  std::string key;   // a digest of the fingerprint's terms
  std::string part;  // a file of a split entry, a space and a digest of its cases; empty for the whole entry
  // With a doubt, it is empty, or that of the whole inputs if the pass rests on reused parts.
  std::string fingerprint;
  std::string owner;  // as in ReuseScope
  RunId run = 0;
  WallTime time;
  bool passed = false;
  std::string doubt;  // if set, the test could not be observed, and this has no paths
  PathSetId paths = 0;
  ObservedState state;
  std::vector<ObservedPart> parts;

  std::string file() const { return ObservedPart{part}.file(); }
};

struct NewObservation {
  std::string subject;  // see Fingerprinter::subject
  StoredObservation observation;
  std::vector<ObservedPath> paths;  // sorted
  // Only `why` reads these two: the stage's whole inputs, and the digests of the paths that they do not show.
  InputFiles inputs;
  InputFiles further;
};

// The two sets of files in NewObservation.
struct ObservedFiles {
  InputFiles inputs;
  InputFiles further;
};

struct NewMiss {
  std::string test;  // see Fingerprinter::test_name
  std::string file;  // of a split entry; empty for the whole entry
  std::string commit;
};

// By the file, as in NewMiss.
using MissesByFile = std::map<std::string, ReuseMiss>;

// The observations of one project. `EvidenceStore::write` adds to them.
class ObservationStore {
 public:
  virtual ~ObservationStore() = default;

  virtual bool is_empty() = 0;
  // A secret of the store, for StateSum.
  virtual const std::string& salt() = 0;
  // The latest first. If an owner has had one fingerprint several times, there is only the last.
  virtual Result<std::vector<StoredObservation>> of(const std::string& subject) = 0;
  virtual Result<std::vector<PathUse>> path_set(PathSetId id) = 0;
  virtual Result<ObservedPath> path(PathUse use) = 0;
  virtual std::optional<ObservedFiles> files(const StoredObservation& observation) = 0;
  // The first misses that the audit has found for the test in runs of this owner.
  virtual Result<MissesByFile> misses(const std::string& test, const std::string& owner) = 0;
};

}  // namespace proctor
