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

// The shard, from 0, of each test: heaviest first into the lightest shard, as pytest-split's
// least_duration does. A test without a duration weighs the mean of the others. The result does not
// depend on the order of `tests`.
std::vector<int> assign_shards(const std::vector<WeightedTest>& tests, int shards);

}  // namespace proctor
