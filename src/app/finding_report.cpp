#include "app/finding_report.hpp"

#include "git/git.hpp"

namespace proctor {

FindingReport make_finding_report(const Project& project, Findings findings, bool strict,
                                  FindingFormat format) {
  const bool passed = strict ? findings.empty() : count_errors(findings) == 0;
  return {std::move(findings), passed, format == FindingFormat::github ? checkout_prefix(project.root) : ""};
}

}  // namespace proctor
