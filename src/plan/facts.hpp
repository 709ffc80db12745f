#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/stage.hpp"
#include "catalog/test_list.hpp"

namespace proctor {

// A fact has several values when its subject has several names; a clause may fit any of them.
using Facts = std::map<std::string, std::vector<std::string>>;

// From the files alone, never from the machine.
Facts stage_facts(const StageDefinition& stage);
// compute_capability and the supports_* facts.
std::map<std::string, std::string> capability_facts(ComputeCapability capability);

// A clause about a fact that is absent holds.
bool holds(const Clause& clause, const Facts& facts);
// Null when the block is selected.
const Clause* first_failing_clause(const Block& block, const Facts& facts);

// The entries of every selected block, in file order, repeats kept.
std::vector<const Entry*> selected_entries(const TestList& list, const Facts& facts);

// Why `selected_entries` is empty, naming the clause that excluded each block.
std::string explain_no_entries(const TestList& list, const Facts& facts);

}  // namespace proctor
