#pragma once

// Writes and reads the `cases` and `case_results` tables, which schema.cpp describes. Call the writing
// functions inside a transaction. All of them throw DatabaseError.

#include <string>
#include <vector>

#include "store/database.hpp"
#include "store/store.hpp"

namespace proctor {

// Adds the results of a finished test's cases. A case that has the entry's own id needs none.
void index_cases(Database& database, const RunRecord& run, TestRef test);
void delete_cases(Database& database, RunId run, TestRef test);
// Also forgets the names that no remaining run has.
void delete_cases(Database& database, RunId run);

// The queries behind the Store functions of the same names.
std::vector<StoredCase> select_case_names(Database& database);
std::vector<PastResult> select_case_history(Database& database, const StoredCase& stored, size_t most);
std::vector<Observation> select_case_observations(Database& database, const std::string& entry,
                                                  const HistoryKey& key);
std::vector<HistoryKey> select_failed_cases(Database& database);

}  // namespace proctor
