#pragma once

#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// Resolves the name or pattern given to `waive add`. The result is a set of entries, or one id that an entry
// could contain. If a scope is given, a pattern leaves out the entries that run only outside it, unless that
// leaves none. If nothing matches, the error suggests similar names.
Result<std::vector<std::string>> tests_to_waive(const TestIndex& index, const std::string& name,
                                                const std::string& scope);

// Returns the wanted waivers that the file does not have yet, each with its `line` filled in. A waiver that
// is already there is an error if `each_must_be_new` is set, or if no waiver is new. Otherwise it gets a
// warning.
std::vector<Waiver> new_waivers(const TestIndex& index, const std::vector<Waiver>& wanted,
                                bool each_must_be_new, Diagnostics& diagnostics);

}  // namespace proctor
