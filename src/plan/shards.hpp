#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/time.hpp"

namespace proctor {

struct WeightedTest {
  std::string id;
  std::optional<Seconds> duration;
};

// Returns each test's shard, counted from 0. As in pytest-split's least_duration, the longest remaining test
// goes to the shard with the smallest total. A test without a duration counts as the mean of the others.
// Tests of zero seconds go to the shards with the fewest tests. The result does not depend on the order of
// `tests`.
std::vector<int> assign_shards(const std::vector<WeightedTest>& tests, int shards);

// Depends on the name alone, so that jobs agree even if their machines find different tests.
int shard_by_name(const std::string& name, int shards);

}  // namespace proctor
