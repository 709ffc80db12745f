#pragma once

// Applies --test and --exclude-test to the selected stages.

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "plan/selection_flags.hpp"
#include "plan/test_names.hpp"

namespace proctor {

// The tests that are selected, by the index of their stage in `Catalog::stages`.
using TestsOfStages = std::map<size_t, std::vector<PlannedTest>>;

// Also removes each stage that loses its last test.
void remove_tests(TestsOfStages& stages, const std::function<bool(size_t, const PlannedTest&)>& unwanted);

// Keeps what `flags.tests` name, and reports each name that the selected stages do not have. Returns the
// disabled stages that have a test which was named exactly, and which no enabled stage has.
std::set<size_t> keep_named_tests(const TestResolver& resolver, const SelectionFlags& flags,
                                  TestsOfStages& stages, Diagnostics& diagnostics);

// Removes the entries that `typed` name, and reports each name that no list can have. Returns the names and
// patterns as the lists spell them, so that the agents can leave out the cases that match.
std::vector<std::string> exclude_named_tests(const TestResolver& resolver,
                                             const std::vector<std::string>& typed, TestsOfStages& stages,
                                             Diagnostics& diagnostics);

}  // namespace proctor
