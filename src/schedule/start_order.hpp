#pragma once

#include <vector>

#include "schedule/packer.hpp"

namespace proctor {

struct RankedJob {
  Job job;
  int tier = 0;  // every job of a lower tier comes first
  bool estimated = false;
};

// The places of `jobs` in the order that, by their estimates, makes a Packer finish soonest. Where the
// order makes no difference it stays as given. Deterministic.
std::vector<size_t> start_order(const std::vector<Lane>& lanes, const std::vector<RankedJob>& jobs,
                                Capacity capacity);

}  // namespace proctor
