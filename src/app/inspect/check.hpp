#pragma once

#include "app/finding_report.hpp"
#include "app/project.hpp"
#include "options/inspect_commands.hpp"

namespace proctor {

struct CheckResult {
  FindingReport report;  // without the findings that were fixed
  Findings fixed;
  bool fully_read = true;
  size_t stages = 0;
  size_t lists = 0;
  size_t waivers = 0;
};

// The use case of `check`. A file that cannot be read is a finding. If there is such a file, nothing is
// fixed.
CheckResult check_project(const Project& project, const CheckRequest& request);

}  // namespace proctor
