#pragma once

// What `check` finds in files that could be read. Names that do not resolve, and cycles, are reported as the
// catalog is built.

#include "plan/finding.hpp"
#include "plan/test_index.hpp"

namespace proctor {

Findings lint_waivers(const TestIndex& index);
Findings lint_lists_and_stages(const Catalog& catalog);

}  // namespace proctor
