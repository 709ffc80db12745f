#pragma once

// The checks that `proctor check` makes on files that could be read. Unresolved names and cycles of needs are
// reported earlier, by `build_catalog`.

#include "catalog/resource_match.hpp"
#include "plan/test_index.hpp"
#include "waivers/finding.hpp"

namespace proctor {

Findings lint_waivers(const TestIndex& index);
Findings lint_lists_and_stages(const Catalog& catalog);
// Finds what would make a run differ from what the files say: shell syntax in an entry, a pattern that
// matches nothing, and a condition on a fact that is not known.
Findings lint_runs(const TestIndex& index);
// Finds the `resources` rules that never count, as far as the files show it.
Findings lint_resources(const TestIndex& index);
// Finds the further ones that match none of the project's collected cases.
Findings lint_collected_resources(const TestIndex& index, const std::vector<CaseTraits>& cases);

}  // namespace proctor
