#pragma once

#include "app/project.hpp"
#include "plan/finding.hpp"

namespace proctor {

struct CheckRequest {
  bool collect = false;
  bool fix = false;
};

struct CheckResult {
  Findings findings;  // those that remain
  Findings fixed;
  bool fully_read = true;
  size_t stages = 0;
  size_t lists = 0;
  size_t waivers = 0;
};

// Nothing is mended in a project that cannot be read in full.
CheckResult check_project(const Project& project, const CheckRequest& request);

}  // namespace proctor
