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
// Forgets the names that no remaining run has.
void forget_unused_cases(Database& database);

// The queries behind the Store functions of the same names.
std::vector<StoredCase> select_case_names(Database& database);
std::vector<StoredCase> select_cases_named(Database& database, const std::string& name);
std::vector<PastResult> select_case_history(Database& database, const StoredCase& stored, size_t most);

// What the runs from `first_run` on showed about the case `key.test` inside this entry.
std::vector<Observation> select_case_observations(Database& database, const std::string& entry,
                                                  const HistoryKey& key, RunId first_run);
// How long one attempt at each case took in the last run that had it.
Durations select_case_durations(Database& database);

}  // namespace proctor
