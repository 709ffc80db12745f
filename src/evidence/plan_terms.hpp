#pragma once

// The terms of a fingerprint that follow from the project's files and the GPUs.

#include <string>
#include <vector>

#include "evidence/ctest_ties.hpp"
#include "evidence/fingerprint.hpp"
#include "plan/plan.hpp"

namespace proctor {

// The names of terms, or their starts, that the keys of observations treat in a special way.
inline constexpr const char* k_observe_term = "'observe'";
inline constexpr const char* k_neighbours_term = "the set of files that its pytest process imports";
inline constexpr const char* k_step_term = "the step ";
inline constexpr const char* k_build_term = "the build in ";

// One GPU of each kind that the stage could get. If there is none, it is one GPU of which nothing is known.
std::vector<Gpu> device_kinds(const StageDefinition& stage, const Inventory& inventory);

// The definitions of the stage and the runner, and the hardware.
Terms definition_terms(const Config& config, const StageDefinition& stage, const Runner& runner,
                       const Inventory& inventory);

// The test's markers, waivers and floors. `shard` is the name of the stage that has it.
Terms test_terms(const Catalog& catalog, const StageDefinition& stage, const std::string& shard,
                 const PlannedTest& test, const std::vector<Gpu>& devices);

// Stands for the files that a process imports in order to run these pytest entries.
std::string imported_files(const std::vector<PlannedTest>& entries);

// Stands for how the CTest entries of a stage divide their suite among them. Each test of the suite belongs
// to only one entry, so the others decide which tests a pattern holds.
std::string suite_division(const std::vector<std::vector<PlannedTest>>& shards, const Runner& runner);

// Stands for the stage's CTest entries that are within reach, and for their waivers.
std::string tied_entries(const Catalog& catalog, const StageDefinition& stage,
                         const std::vector<std::vector<PlannedTest>>& shards, const Runner& runner,
                         const std::vector<Gpu>& devices, const CtestTies& ties, CtestTies::Reach reach);

}  // namespace proctor
