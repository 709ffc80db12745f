#pragma once

#include <map>
#include <optional>
#include <string>

#include "record/record.hpp"

namespace proctor {

// What earlier runs suggest about a test's next run.
struct TestStats {
  std::optional<Seconds> estimate;
  bool failed_last = false;  // its newest result was a failure or flaky

  bool operator==(const TestStats&) const = default;
};
// By stage (without its shard number), then by test.
using StatsByStage = std::map<std::string, std::map<std::string, TestStats>>;

// False for a test that did not run, or that has no result.
bool changes_stats(const TestRecord& test);

// The stats after one more result. The newest duration weighs as much in the estimate as all before it.
TestStats updated_stats(TestStats stats, const TestRecord& test);

}  // namespace proctor
