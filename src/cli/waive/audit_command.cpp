#include <fmt/core.h>

#include "app/waive/audit.hpp"
#include "base/text.hpp"
#include "cli/common/exit_code.hpp"
#include "cli/common/findings.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/waive/commands.hpp"

namespace proctor {

ExitCode waive_audit_command(const WaiveAuditArguments& arguments, const Invocation& invocation) {
  Diagnostics diagnostics;
  const auto result = waive_audit(invocation.project, arguments.request, system_clock(), diagnostics);
  print_diagnostics(diagnostics);
  if (!result) {
    return report_error(result.error());
  }
  const FindingReport& report = result->report;
  if (arguments.request.format == FindingFormat::json) {
    print_json({{"findings", findings_json(report.findings)}});
  } else {
    print_findings(report, arguments.request.format);
    print_data(fmt::format("Audited {}: {}.\n", counted(result->waivers, "waiver"),
                           count_findings(report.findings)));
  }
  return report.passed ? ExitCode::ok : ExitCode::failed;
}

}  // namespace proctor
