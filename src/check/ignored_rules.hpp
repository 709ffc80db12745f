#pragma once

#include <vector>

#include "catalog/config.hpp"
#include "waivers/finding.hpp"

namespace proctor {

// Applies `check.ignore`. An item that names no rule which can be ignored becomes a finding itself.
void drop_ignored_findings(const std::vector<IgnoredRule>& ignored, Findings& findings);

}  // namespace proctor
