#pragma once

// The `names` table gives a number to each name of a test, stage or GPU, so that other rows need not repeat
// it.

#include <cstdint>
#include <optional>
#include <string_view>

#include "store/database.hpp"

namespace proctor {

using NameId = std::int64_t;

std::optional<NameId> find_name(Database& database, std::string_view name);
// Adds the name if it is new. Call this inside a transaction.
NameId intern_name(Database& database, std::string_view name);

}  // namespace proctor
