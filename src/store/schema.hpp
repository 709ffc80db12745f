#pragma once

// The store's tables, and what is needed to use a store of an older version. These functions throw
// DatabaseError.

#include <functional>

#include "analysis/test_stats.hpp"
#include "store/database.hpp"

namespace proctor {

inline constexpr const char* k_database_file = "store.db";

// Brings an empty or older store up to date, in one transaction. It refuses a newer store and leaves it as it
// is. It also refuses an older store in which a run is alive, because that run's process needs the older
// tables.
void migrate(Database& database, const std::function<bool(RunId)>& is_alive);

// Returns the stats that the store will have once it is up to date, without writing to it.
StatsByStage test_stats_of_any_version(Database& database);

// False for an empty file and for another program's database. Throws for a newer store.
bool is_known_store(Database& database);
bool has_case_tables(Database& database);
bool has_evidence_table(Database& database);
bool has_observation_tables(Database& database);

}  // namespace proctor
