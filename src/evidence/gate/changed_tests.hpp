#pragma once

// Finds the tests that a pull request brings into play, and that must therefore pass repeatedly.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "evidence/gate/test_evidence.hpp"

namespace proctor {

// A list that no stage runs, such as a QA list, and the entries that the pull request adds or edits in it.
struct EditedList {
  std::string name;
  std::vector<std::string> entries;
};

struct ChangedTests {
  // The entries that are unwaived or added, less those that are UNSTABLE. An entry is not added if it only
  // comes from another stage with the same hardware.
  std::set<TestKey> repeated;
  // The entries that lose a marker in their list. `diff_waivers` finds those that lose a line of the waive
  // file.
  TestsByStage unmarked;
  std::set<TestKey> on_target;  // the entries and steps that the target runs
  std::vector<EditedList> edited_lists;
};

ChangedTests find_changed_tests(const Catalog& target, const Catalog& head);

// `index` is that of the stage in `Catalog::stages`.
using PlacedTestVisitor = std::function<void(size_t index, const StageDefinition&, const PlannedTest&)>;
// Visits each test of every stage, or of those that `wanted` accepts.
void for_each_placed_test(const Catalog& catalog, const PlacedTestVisitor& visit,
                          const std::function<bool(const StageDefinition&)>& wanted = nullptr);

}  // namespace proctor
