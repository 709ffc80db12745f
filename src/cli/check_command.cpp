#include <fmt/core.h>

#include "app/check.hpp"
#include "base/text.hpp"
#include "cli/waiver_output.hpp"

namespace proctor {
namespace {

class CheckCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    auto options = finding_format_options(m_format);
    options.insert(
        options.begin(),
        {switch_option("--collect", "Also ask pytest, Catch2 and GoogleTest whether they know each entry",
                       m_request.collect),
         switch_option("--fix", "Make the mends that have only one possible meaning", m_request.fix),
         switch_option("--strict", "Fail for warnings too", m_strict)});
    return {"check", "Find dead waivers, and mistakes in the lists and stages", options};
  }

  ExitCode run(const Invocation& invocation) override {
    const CheckResult result = check_project(invocation.project, m_request);
    print_findings(result.findings, m_format, invocation.project);
    if (m_format == FindingFormat::json) {
      print_json({{"findings", findings_json(result.findings)}, {"fixed", findings_json(result.fixed)}});
    } else {
      print_data(summary(result));
    }
    if (!result.fully_read) {
      return ExitCode::bad_input;
    }
    return (m_strict ? result.findings.size() : count_errors(result.findings)) > 0 ? ExitCode::failed
                                                                                   : ExitCode::ok;
  }

 private:
  static std::string summary(const CheckResult& result) {
    std::string text;
    for (const Finding& finding : result.fixed) {
      const LineFix& fix = *finding.fix;
      text += output_line(fmt::format("Fixed {}: {}", to_string(finding.where),
                                      fix.text ? "now " + *fix.text : "deleted the repeat of " + fix.only));
    }
    const auto fixable = std::ranges::count_if(
        result.findings, [](const Finding& finding) { return finding.fix.has_value(); });
    return text + fmt::format("Checked {}, {} and {}: {}.{}\n", counted(result.stages, "stage"),
                              counted(result.lists, "list"), counted(result.waivers, "waiver"),
                              count_findings(result.findings),
                              !result.fully_read ? " More may show once every file can be read."
                              : fixable > 0      ? fmt::format(" --fix mends {}.", fixable)
                                                 : "");
  }

  CheckRequest m_request;
  bool m_strict = false;
  FindingFormat m_format = FindingFormat::text;
};

}  // namespace

std::unique_ptr<Subcommand> make_check_command() {
  return std::make_unique<CheckCommand>();
}

}  // namespace proctor
