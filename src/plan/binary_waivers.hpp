#pragma once

// Waivers of the cases of a whole GoogleTest or Catch2 binary. Such a case is named `ENTRY::NAME`, and only
// that exact name waives it.

#include <string>
#include <vector>

#include "plan/test_index.hpp"
#include "plan/waiver_match.hpp"

namespace proctor {

// True if the name reads `BINARY::NAME`, and the whole binary is an entry.
bool lies_in_binary(const TestIndex& index, const std::string& name);

// The names whose waivers apply to a case, the most specific first. A CTest test has only its own.
std::vector<std::string> waiving_names(const RunnerKind& kind, const std::string& id);

// The waivers that can apply to the cases of an entry of any kind.
CaseWaivers case_waivers(const Waivers& waivers, const std::string& entry, const RunnerKind& kind,
                         const WaiverTarget& target);

}  // namespace proctor
