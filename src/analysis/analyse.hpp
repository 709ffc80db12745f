#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/observation.hpp"
#include "base/commits.hpp"

namespace proctor {

// Returns what other runs have shown about a test, in any order.
using HistoryLookup = std::function<std::vector<Observation>(const HistoryKey&)>;

// The other clean runs of the branch that have not ended, by their commits.
using OpenRuns = std::map<std::string, RunId>;

// Fills in `groups`, and the `group` of each failure that shares its error.
void group_by_error(const RunRecord& run, FailuresAnalysed& analysed);

// Labels each test that failed or timed out, and each that has no result because the infrastructure failed.
FailuresAnalysed analyse_failures(const RunRecord& run, bool sources_changed, const TargetBranch& target,
                                  const HistoryLookup& lookup, const OpenRuns& open_runs = {});

}  // namespace proctor
