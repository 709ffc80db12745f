#pragma once

// The queries behind the Store functions of the same names. They throw DatabaseError.

#include <string>
#include <vector>

#include "store/database.hpp"
#include "store/store.hpp"

namespace proctor {

// Reads a row that starts with a run's id, started_ms, commit_id, dirty, is_full, verdict and duration_s.
RunSummary run_of(const Query& row);
// Reads a row that starts with a run's id, started_ms, series, commit_id and is_clean, and a test's gpus.
// `base_column` has the run's base.
Observation observed_run(const Query& row, int base_column);
// NULL stands for a pass.
Outcome outcome_of(const Query& row, int column);

std::vector<RunSummary> select_runs(Database& database, size_t most);
std::vector<std::string> select_test_names(Database& database);
std::vector<PastResult> select_history(Database& database, const std::string& test, size_t most);
std::vector<Observation> select_observations(Database& database, const HistoryKey& key, RunId first_run);
std::vector<HistoryKey> select_failed_keys(Database& database);

}  // namespace proctor
