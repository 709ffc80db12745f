#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/protocol.hpp"

namespace proctor {

struct RankState {
  bool started = false;
  std::string node;
  std::optional<Attempt> attempt;
  size_t order = 0;  // in which the results were seen
};

// One attempt from those of all ranks, naming the ranks at fault. `ending` is what became of the launcher:
// passed for exit 0, failed for another exit, or timeout or cancelled.
TestDone judge_ranks(const std::vector<RankState>& ranks, const Attempt& ending);

}  // namespace proctor
