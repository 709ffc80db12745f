#pragma once

#include <string>

#include "base/result.hpp"
#include "evidence/input_files.hpp"
#include "plan/plan.hpp"

namespace proctor {

// Fails if the test is a pytest entry whose files the snapshot cannot show, because git ignores them or they
// are outside the checkout. An edit to the test itself would then go unnoticed. Files that a needed step may
// have made are accepted, because that step's inputs stand for them.
Result<> check_pytest_sources(const Snapshot& snapshot, const std::string& root, const Catalog& catalog,
                              const StageDefinition& stage, const PlannedTest& test);

}  // namespace proctor
