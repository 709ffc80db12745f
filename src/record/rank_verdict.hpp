#pragma once

#include <optional>
#include <string>
#include <vector>

#include "record/attempt.hpp"

namespace proctor {

// One rank of a multi-node test, after the waivers of its cases were applied.
struct RankResult {
  bool started = false;
  std::string node;
  std::optional<Attempt> attempt;
  size_t arrival = 0;  // a result that was seen earlier has a lower number
};

// This rank is blamed, because those that failed later may only have lost their peer. Null if none failed.
const RankResult* first_failed_rank(const std::vector<RankResult>& ranks);

// Combines the results of all ranks into one attempt, whose reason names the ranks at fault. The outcome of
// `launcher` is passed for exit 0, failed for any other exit, timeout or cancelled. Its `tail` is the end of
// the launcher's output, which includes that of the ranks.
Attempt judge_ranks(const std::vector<RankResult>& ranks, const Attempt& launcher);

}  // namespace proctor
