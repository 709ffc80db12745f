#pragma once

// The checks that `proctor check` makes on files that could be read. Unresolved names and cycles of needs are
// reported earlier, by `build_catalog`.

#include "plan/test_index.hpp"
#include "waivers/finding.hpp"

namespace proctor {

Findings lint_waivers(const TestIndex& index);
Findings lint_lists_and_stages(const Catalog& catalog);
// Finds what would make a run differ from what the files say: shell syntax in an entry, a pattern that
// matches nothing, and a condition on a fact that is not known.
Findings lint_runs(const TestIndex& index);

}  // namespace proctor
