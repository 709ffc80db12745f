#include <fmt/core.h>

#include <algorithm>

#include "app/inspect/check.hpp"
#include "base/text.hpp"
#include "cli/common/findings.hpp"
#include "cli/common/json_output.hpp"
#include "cli/common/output.hpp"
#include "cli/inspect/commands.hpp"

namespace proctor {
namespace {

std::string check_summary(const CheckResult& result) {
  std::string text;
  for (const Finding& finding : result.fixed) {
    const LineFix& fix = *finding.fix;
    text += output_line(fmt::format("Fixed {}: {}", to_string(finding.where),
                                    fix.text ? "now " + *fix.text : "deleted the repeat of " + fix.only));
  }
  const Findings& findings = result.report.findings;
  const auto fixable =
      std::ranges::count_if(findings, [](const Finding& finding) { return finding.fix.has_value(); });
  return text + fmt::format("Checked {}, {} and {}: {}.{}\n", counted(result.stages, "stage"),
                            counted(result.lists, "list"), counted(result.waivers, "waiver"),
                            count_findings(findings),
                            !result.fully_read ? " More may show once every file can be read."
                            : fixable > 0      ? fmt::format(" --fix corrects {}.", fixable)
                                               : "");
}

}  // namespace

ExitCode check_command(const CheckArguments& arguments, const Invocation& invocation) {
  const CheckResult result = check_project(invocation.project, arguments.request);
  if (arguments.request.format == FindingFormat::json) {
    print_json({{"findings", findings_json(result.report.findings)}, {"fixed", findings_json(result.fixed)}});
  } else {
    print_findings(result.report, arguments.request.format);
    print_data(check_summary(result));
  }
  if (!result.fully_read) {
    return ExitCode::bad_input;
  }
  return result.report.passed ? ExitCode::ok : ExitCode::failed;
}

}  // namespace proctor
