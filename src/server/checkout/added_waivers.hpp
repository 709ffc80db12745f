#pragma once

// A change that only adds waivers makes no test stricter, and is most needed while the target branch is red.
// So the gate requires only the stages that it can break.

#include <set>
#include <string>

#include "catalog/catalog.hpp"
#include "evidence/ctest_ties.hpp"

namespace proctor {

// True if `after` has new waivers, and no test runs or counts under it that did not under `before`.
bool only_adds_waivers(const Waivers& before, const Catalog& after);

// Returns the names of the stages in which a new waiver can make something else fail: it skips a CTest test
// on which others may rely, or it covers a case that may report the metric of a floor.
std::set<std::string> stages_relying_on_waived(const Waivers& before, const Catalog& after,
                                               const CtestTies& ties);

// Adds change rules that leave out every stage but these:
// - The checks: the steps that use no GPU and need no stage with tests, unless they are there to build
//   something for another stage.
// - Those that the project's own rules or inputs tie to the waive file.
// - Those named in `relying`.
void select_only_checks(Catalog& catalog, const std::string& waive_file,
                        const std::set<std::string>& relying);

}  // namespace proctor
