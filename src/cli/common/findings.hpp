#pragma once

// How `check` and `waive audit` print their findings.

#include <string>

#include "app/finding_report.hpp"
#include "base/json.hpp"

namespace proctor {

Json findings_json(const Findings& findings);
// For example "2 errors, 1 warning".
std::string count_findings(const Findings& findings);
// Returns the workflow command that makes GitHub Actions show the finding at its line.
std::string github_annotation(const Finding& finding, const std::string& checkout_prefix);

// Prints the findings as GitHub's annotations if that is the format, and otherwise as diagnostics.
void print_findings(const FindingReport& report, FindingFormat format);

}  // namespace proctor
