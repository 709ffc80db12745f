#include <fmt/core.h>

#include "base/text.hpp"
#include "cli/waiver_output.hpp"
#include "waivers/audit.hpp"

namespace proctor {
namespace {

class WaiveAuditCommand final : public Subcommand {
 public:
  CommandSyntax syntax() override {
    constexpr int k_most_days = 100'000;
    auto options = finding_format_options(m_format);
    options.insert(
        options.begin(),
        {count_option("--max-age", "The days after which a waiver is old (default: 90)", k_most_days,
                      m_max_age),
         text_option("--bug-pattern", "PATTERN", "What a reason must hold to name a bug, such as 'nvbugs/*'",
                     m_policy.bug_pattern),
         switch_option("--strict", "Fail for warnings too", m_strict)});
    return {"waive audit", "Find waivers that are expired, old, or without a reason or a bug", options};
  }

  ExitCode run(const Invocation& invocation) override {
    Diagnostics diagnostics;
    const Catalog catalog = load_catalog(invocation.project, diagnostics);
    const FileHistory history = waive_file_history(invocation.project, catalog, diagnostics);
    if (!print_diagnostics(diagnostics)) {
      return ExitCode::bad_input;
    }
    std::map<const Waiver*, Date> since;
    for (const auto& [waiver, commit] : introducing_commits(history, catalog.waivers)) {
      since[waiver] = date_of(commit->written);
    }
    m_policy.max_age = m_max_age ? std::chrono::days(*m_max_age) : m_policy.max_age;
    const Findings findings = audit_waivers(catalog.waivers, since, m_policy);
    print_findings(findings, m_format, invocation.project);
    if (m_format == FindingFormat::json) {
      print_json({{"findings", findings_json(findings)}});
    } else {
      print_data(fmt::format("Audited {}: {}.\n", counted(catalog.waivers.all().size(), "waiver"),
                             count_findings(findings)));
    }
    return (m_strict ? findings.size() : count_errors(findings)) > 0 ? ExitCode::failed : ExitCode::ok;
  }

 private:
  AuditPolicy m_policy{date_of(wall_now())};
  std::optional<int> m_max_age;
  bool m_strict = false;
  FindingFormat m_format = FindingFormat::text;
};

}  // namespace

std::unique_ptr<Subcommand> make_waive_audit_command() {
  return std::make_unique<WaiveAuditCommand>();
}

}  // namespace proctor
