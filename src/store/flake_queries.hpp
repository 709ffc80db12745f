#pragma once

// The queries behind the Store functions of the same names. They throw DatabaseError.

#include <optional>
#include <vector>

#include "store/database.hpp"
#include "store/store.hpp"

namespace proctor {

std::vector<FlakeCost> select_flake_costs(Database& database, std::optional<int> most_runs);
std::vector<Observation> select_recent_observations(Database& database, const HistoryKey& key);

}  // namespace proctor
