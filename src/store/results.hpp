#pragma once

// The tables that are derived from finished runs. Everything here throws DatabaseError.

#include "store/database.hpp"
#include "store/store.hpp"

namespace proctor {

void index_results(Database& database, const RunRecord& run);
void forget_results(Database& database, RunId run);

std::vector<RunSummary> select_runs(Database& database, size_t most);
std::vector<std::string> select_test_names(Database& database);
std::vector<PastResult> select_history(Database& database, const std::string& test, size_t most);
StatsByStage select_habits(Database& database);
std::optional<RunId> select_proof(Database& database, const std::string& key, std::optional<RunId> within,
                                  const std::string& stamps);

}  // namespace proctor
