#pragma once

// Turns the tests of a CTest suite into the parts of a stage's entries, with the rules for running them.

#include <set>
#include <string>
#include <vector>

#include "plan/ctest_suite.hpp"
#include "plan/plan.hpp"
#include "record/events.hpp"
#include "record/part_rule.hpp"

namespace proctor {

struct SuiteShare {
  CasesFound found;
  Attempt result;  // of an entry without parts
};

// The unfinished parts of other stages that have to do with the fixtures of one build folder.
struct FixtureUse {
  std::set<std::string> fixture_tests;
  std::vector<PartRef> parts;
};

// Each test is a part of its own, or else the tied tests of one entry are one part.
enum class TiedTests { apart, together };

// Returns the share of each of the `entries`, which are as for `assign_owners`.
std::vector<SuiteShare> share_suite(const Plan& plan, const std::vector<TestRef>& entries,
                                    const CtestSuite& suite, TiedTests tied, const FixtureUse& elsewhere);

}  // namespace proctor
