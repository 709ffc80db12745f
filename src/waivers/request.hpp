#pragma once

#include <string>
#include <vector>

#include "plan/test_index.hpp"

namespace proctor {

// The tests that `waive add` means by a name or a pattern: entries, or one id that an entry could hold. With
// a scope, a pattern leaves out the entries that only run elsewhere. Fails with the nearest names.
Result<std::vector<std::string>> tests_to_waive(const TestIndex& index, const std::string& name,
                                                const std::string& scope);

// Of the wanted waivers, those that the file lacks, each with its `line`. One that is there already is an
// error when `each_must_be_new`, and else passed over with a warning; it is an error too when none is left.
std::vector<Waiver> new_waivers(const TestIndex& index, const std::vector<Waiver>& wanted,
                                bool each_must_be_new, Diagnostics& diagnostics);

}  // namespace proctor
