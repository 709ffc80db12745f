#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/observation.hpp"
#include "base/result.hpp"

namespace proctor {

// What earlier runs suggest about a test's next run.
struct TestStats {
  std::optional<Seconds> estimate;
  bool failed_last = false;
};
// By stage (without its shard number), then by test.
using StatsByStage = std::map<std::string, std::map<std::string, TestStats>>;

// What earlier runs have shown. The store implements this port.
class History {
 public:
  virtual ~History() = default;

  virtual Result<StatsByStage> test_stats() = 0;
  // One for each finished run that tested this key, in no order.
  virtual Result<std::vector<Observation>> observations(const HistoryKey& key) = 0;
  virtual Result<std::vector<HistoryKey>> failed_keys() = 0;
  // The run in which the test with this reuse key passed, unless the test has failed since. `within` limits
  // the search to the passes that one run holds or reused. A run that died could not check its sources at
  // its end, so its passes count only while the files still have its `stamps`.
  virtual Result<std::optional<RunId>> reusable_pass(const std::string& key, std::optional<RunId> within,
                                                     const std::string& stamps) = 0;
};

}  // namespace proctor
