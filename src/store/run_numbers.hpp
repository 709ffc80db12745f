#pragma once

#include <string>

#include "record/ids.hpp"
#include "store/database.hpp"

namespace proctor {

// These two work on any database whose table `runs` has an AUTOINCREMENT id.
RunId last_run_number(Database& database);
void use_up_run_numbers(Database& database, RunId last);

// Returns the first number from `at_least` on that the store in this folder has not given to a run. The store
// will not give it to one either, unless `begin_run` asks for it. If the store is missing or cannot be used,
// the result is `at_least`; the run reports that when it begins.
RunId reserve_run_number(const std::string& folder, RunId at_least);

}  // namespace proctor
