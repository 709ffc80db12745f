#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/observation.hpp"
#include "analysis/test_stats.hpp"
#include "base/result.hpp"

namespace proctor {

// A test's result under a reuse key, with the facts about its run that decide whether it can be trusted.
struct KeyedResult {
  RunId run = 0;
  Outcome outcome = Outcome::not_run;
  std::optional<RunId> reused_from;
  bool has_failed_attempt = false;
  bool sources_changed = false;  // during the run
  bool shared_failure = false;   // in any test of the same stage, in any of its shards
  bool abandoned = false;        // the run's controller died
  std::string stamps;            // the run's RunHeader::stamps
};

// What earlier runs have shown. The store implements this port.
class History {
 public:
  virtual ~History() = default;

  // A result counts here as soon as its test has finished, and still counts after its run is pruned.
  virtual Result<StatsByStage> test_stats() = 0;

  // The remaining functions see only runs that have ended.

  // Returns one observation for each run that tested or waived this key, in no order.
  virtual Result<std::vector<Observation>> observations(const HistoryKey& key) = 0;
  // The keys of the tests that have run and failed at least once.
  virtual Result<std::vector<HistoryKey>> failed_keys() = 0;
  // The run that ended last comes first.
  virtual Result<std::vector<KeyedResult>> results_with_key(const std::string& reuse_key) = 0;
};

}  // namespace proctor
