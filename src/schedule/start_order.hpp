#pragma once

#include <vector>

#include "schedule/packer.hpp"

namespace proctor {

// Entries that other stages wait for start first, then those that failed last time, then the rest.
enum class Priority { needed_by_another_stage, failed_recently, ordinary };

struct RankedEntry {
  QueuedUnit unit;
  Priority priority = Priority::ordinary;
  bool estimated = false;  // false if the estimate is only a mean of other tests
};

// Returns the positions of `entries` in the order that, by their estimates, lets a Packer finish soonest on
// these hosts. Where the order makes no difference, it stays as given. The result is deterministic.
std::vector<size_t> start_order(const std::vector<Lane>& lanes, const std::vector<RankedEntry>& entries,
                                const std::vector<HostCapacity>& hosts);

}  // namespace proctor
