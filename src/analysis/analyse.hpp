#pragma once

#include <functional>
#include <vector>

#include "analysis/observation.hpp"
#include "base/commits.hpp"

namespace proctor {

// What other runs have shown, in any order.
using HistoryLookup = std::function<std::vector<Observation>(const HistoryKey&)>;

// Labels each test that failed or timed out, and each that the machinery left without a result.
FailuresAnalysed analyse_failures(const RunRecord& run, bool sources_changed, const TargetBranch& target,
                                  const HistoryLookup& lookup);

}  // namespace proctor
