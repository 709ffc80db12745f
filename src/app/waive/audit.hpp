#pragma once

#include "app/finding_report.hpp"
#include "app/project.hpp"
#include "app/use_case.hpp"
#include "base/clock.hpp"
#include "options/waive_commands.hpp"

namespace proctor {

struct WaiveAuditResult {
  FindingReport report;
  size_t waivers = 0;
};

// The use case of `waive audit`.
UseCaseResult<WaiveAuditResult> waive_audit(const Project& project, const WaiveAuditRequest& request,
                                            const Clock& clock, Diagnostics& diagnostics);

}  // namespace proctor
