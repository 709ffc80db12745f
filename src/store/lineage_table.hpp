#pragma once

// Runs end in any order, so a failure may be labelled before an earlier commit has its result. The store
// therefore keeps where each run stands on its target branch, and labels its failures again when that result
// arrives. These functions throw DatabaseError.

#include <functional>
#include <vector>

#include "analysis/analyse.hpp"
#include "store/database.hpp"

namespace proctor {

void insert_lineage(Database& database, RunId run, const TargetBranch& target);
// It is empty if the run has none.
TargetBranch select_lineage(Database& database, RunId run);

// For a run that has just ended. Marks the runs whose labels its results may change.
void close_lineage(Database& database, const RunRecord& run);

OpenRuns select_open_runs(Database& database, const RunHeader& beside);

std::vector<Relabelled> relabel_marked_runs(Database& database, const std::function<Event(Event)>& mask);

}  // namespace proctor
