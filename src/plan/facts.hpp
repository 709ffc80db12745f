#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "catalog/stage.hpp"
#include "catalog/test_list.hpp"

namespace proctor {

// The properties of a stage that the conditions of a list test. A fact can have several values, such as all
// the names of a GPU type. A clause holds if it matches any of them.
using Facts = std::map<std::string, std::vector<std::string>>;

inline constexpr const char* k_gpu_memory_fact = "gpu_memory";

// Returns the names of the facts that a stage or a machine can have without a `facts` key.
std::set<std::string> built_in_fact_names();
// Returns the values of the fact `gpu` for a GPU of this type, whether a stage or a machine has it.
std::vector<std::string> gpu_type_names(const GpuType& type);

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

// Returns a clause that decides whether a block is selected, but cannot be evaluated. Either its fact is one
// of `unknown`, or it divides the range of memory that the GPU type comes with. Returns null if there is
// none.
const Clause* first_undecided_clause(const TestList& list, const Facts& facts,
                                     const std::set<std::string>& unknown);
// Returns an error message if the list depends on a fact that the stage does not settle. That is
// `gpu_memory`, or any fact about the GPUs for a stage that takes all of them. A MIG instance does not have
// its type's memory.
std::optional<std::string> explain_unknown_gpu_fact(const StageDefinition& stage, const TestList& list,
                                                    bool on_mig_instance = false);

// Says why `selected_entries` is empty, by naming the clause that excludes each block.
std::string explain_no_entries(const TestList& list, const Facts& facts);
// Returns the error message for a stage that gets no entry from its list.
std::string explain_empty_stage(const StageDefinition& stage, const TestList& list);

}  // namespace proctor
