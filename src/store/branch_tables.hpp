#pragma once

// What the store keeps of a branch beyond the limits of pruning: its latest results, and the metrics of its
// passes. Except for `read_measured_passes`, these functions throw DatabaseError.

#include <functional>
#include <string>
#include <vector>

#include "analysis/branch_results.hpp"
#include "base/result.hpp"
#include "store/database.hpp"

namespace proctor {

// For a run that has just ended. It does nothing unless the run is a result of the branch.
void add_branch_result(Database& database, const RunRecord& run, const TargetBranch& target);
// For an upgrade. The runs that it finds have no lineage, so their names and numbers must stand in for it.
void adopt_branch_results(Database& database);

// Takes the runs that have a branch's latest result of some test out of `runs`, and returns them.
std::vector<RunId> take_latest_runs(Database& database, std::vector<RunId>& runs);

// Creates and changes nothing. The result is empty if there is no store, or if it needs an upgrade.
Result<std::vector<MeasuredPass>> read_measured_passes(
    const std::string& folder, const std::function<bool(const std::string&)>& wants_test);

}  // namespace proctor
