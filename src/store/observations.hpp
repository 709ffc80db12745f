#pragma once

// The table that failure analysis reads. Everything here throws DatabaseError.

#include <vector>

#include "analysis/observation.hpp"
#include "store/database.hpp"

namespace proctor {

void index_observations(Database& database, const RunRecord& run);

std::vector<Observation> select_observations(Database& database, const HistoryKey& subject);
std::vector<HistoryKey> select_failed_subjects(Database& database);

}  // namespace proctor
