#pragma once

#include <map>
#include <string>
#include <vector>

#include "catalog/stage.hpp"
#include "catalog/test_list.hpp"

namespace proctor {

// The properties of a stage that the conditions of a list test. A fact can have several values, such as all
// the names of a GPU type. A clause holds if it matches any of them.
using Facts = std::map<std::string, std::vector<std::string>>;

// The facts come from the project's files, never from the machine.
Facts stage_facts(const StageDefinition& stage);
// Returns the fact `compute_capability` and the `supports_*` facts.
std::map<std::string, std::string> capability_facts(ComputeCapability capability);

// If the fact is absent, the clause holds.
bool holds(const Clause& clause, const Facts& facts);
// Returns null if the block is selected.
const Clause* first_failing_clause(const Block& block, const Facts& facts);

// Returns the entries of all selected blocks, in file order and with repeats.
std::vector<const Entry*> selected_entries(const TestList& list, const Facts& facts);

// Says why `selected_entries` is empty, by naming the clause that excludes each block.
std::string explain_no_entries(const TestList& list, const Facts& facts);
// Returns the error message for a stage that gets no entry from its list.
std::string explain_empty_stage(const StageDefinition& stage, const TestList& list);

}  // namespace proctor
