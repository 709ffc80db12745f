#pragma once

#include <string>

#include "app/project.hpp"
#include "options/shared_options.hpp"
#include "waivers/finding.hpp"

namespace proctor {

// What `check` and `waive audit` have found.
struct FindingReport {
  Findings findings;
  // False if there is an error or, with --strict, a warning.
  bool passed = true;
  // The path from the top of the git checkout to the project's root. Only the `github` format needs it.
  std::string checkout_prefix;
};

FindingReport make_finding_report(const Project& project, Findings findings, bool strict,
                                  FindingFormat format);

}  // namespace proctor
