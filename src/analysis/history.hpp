#pragma once

#include <vector>

#include "analysis/observation.hpp"
#include "analysis/test_stats.hpp"
#include "base/result.hpp"

namespace proctor {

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
};

}  // namespace proctor
