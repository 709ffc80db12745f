#pragma once

// A change that only adds waivers makes no test stricter, and is most needed while the target branch is red.
// So the gate requires no test of it.

#include "catalog/catalog.hpp"

namespace proctor {

// True if `after` has new waivers, and no test runs or counts under it that did not under `before`.
bool only_adds_waivers(const Waivers& before, const Catalog& after);

// Adds change rules that leave out every stage but the checks: the steps that use no GPU and need no stage
// with tests, unless they are there to build something for another stage.
void select_only_checks(Catalog& catalog, const std::string& waive_file);

}  // namespace proctor
