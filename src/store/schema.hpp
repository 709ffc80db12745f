#pragma once

#include "store/database.hpp"

namespace proctor {

// Brings an empty or older store up to date. A newer one is refused untouched.
void migrate(Database& database);

}  // namespace proctor
