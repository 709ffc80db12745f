#pragma once

// Lets a failure follow its test when a stage is renamed or replaced, in the pull request or on its target.

#include <map>
#include <set>
#include <string>
#include <vector>

#include "evidence/gate/test_evidence.hpp"

namespace proctor {

// Returns what an entry has in common with itself in a renamed stage: the hardware, and a step's command.
std::string place_of(const StageDefinition& stage, const PlannedTest& test);

// For each entry of `head`, returns the entries that have failed in the same place, and that no enabled stage
// of their name has any longer. `on_target` is as in ChangedTests.
std::map<TestKey, std::vector<TestKey>> find_moved_failures(const Catalog& head,
                                                            const std::vector<TestEvidence>& evidence,
                                                            const std::set<TestKey>& on_target);

}  // namespace proctor
