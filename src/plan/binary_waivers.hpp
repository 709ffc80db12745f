#pragma once

// Waivers of the cases of a whole GoogleTest or Catch2 binary. Such a case is named `ENTRY::NAME`, and only
// that exact name waives it.

#include <string>

#include "plan/test_index.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {

// True if the name reads `BINARY::NAME`, and the whole binary is an entry.
bool lies_in_binary(const TestIndex& index, const std::string& name);

// The waivers that can apply to the cases of an entry of any kind.
CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const RunnerKind& kind,
                         const WaiverTarget& target);

}  // namespace proctor
