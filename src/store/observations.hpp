#pragma once

// The table that failure analysis reads. Everything here throws DatabaseError.

#include <vector>

#include "analysis/observation.hpp"
#include "store/database.hpp"

namespace proctor {

void index_observations(Database& database, const RunRecord& run);

std::vector<Observation> select_observations(Database& database, const Subject& subject);
std::vector<Subject> select_failed_subjects(Database& database);

}  // namespace proctor
