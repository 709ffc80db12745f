#pragma once

// Decides which entry of a stage runs each test of a CTest suite, so that the test runs once however many
// entries and shards select it. Jobs that run different shards come to the same answer.

#include <optional>
#include <vector>

#include "plan/ctest_suite.hpp"
#include "plan/plan.hpp"
#include "record/attempt.hpp"
#include "record/ids.hpp"

namespace proctor {

struct SuiteOwners {
  struct Owner {
    size_t entry = 0;        // a position among the given entries
    bool is_helper = false;  // no entry selects the test here, but a fixture needs it
  };

  std::vector<std::optional<Owner>> of_test;  // nothing for a test that does not run
  std::vector<Attempt> when_empty;            // for each entry, its result if it has no test
};

// `entries` are the unfinished tests of one stage's shards that have one runner.
SuiteOwners assign_owners(const Plan& plan, const std::vector<TestRef>& entries, const CtestSuite& suite);

}  // namespace proctor
