#pragma once

// Turns what `waive add` is asked for into new lines.

#include <string>
#include <vector>

#include "plan/test_names.hpp"

namespace proctor {

struct TestsToWaive {
  std::vector<std::string> names;
  bool expanded = false;  // they are the entries of a pattern, a family, a class, a file or a folder
};

// Returns the names under which the typed test is waived. If it matches nothing, the error suggests similar
// names.
Result<TestsToWaive> tests_to_waive(const TestResolver& resolver, const std::string& typed,
                                    Diagnostics& diagnostics);

// Returns the scopes for a value of --on. Hardware that no stage has is an error, unless a list without a
// stage could be run on it.
Result<std::vector<std::string>> scopes_to_waive(const Catalog& catalog, const std::string& typed);

// Returns the wanted waivers that would change how some test runs, each with its `line` filled in. Each of
// the others gets a warning, or an error if there is no new waiver at all.
std::vector<Waiver> new_waivers(const TestIndex& index, const std::vector<Waiver>& wanted,
                                Diagnostics& diagnostics);

// Warns about each stage that runs a waived test on the same model of GPU, but spells that model otherwise.
void warn_about_other_spellings(const TestIndex& index, const std::vector<Waiver>& added,
                                Diagnostics& diagnostics);

}  // namespace proctor
