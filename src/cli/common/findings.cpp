#include "cli/common/findings.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "base/encoding.hpp"
#include "base/text.hpp"
#include "cli/common/output.hpp"

namespace proctor {
namespace {

const char* severity_name(Severity severity) {
  return severity == Severity::error ? "error" : "warning";
}

// These escapes keep a test's name or a reason from ending its annotation or starting another command.
std::string annotation_text(const std::string& text) {
  return replace_all(printable_line(text), "%", "%25");
}

std::string annotation_property(const std::string& text) {
  return replace_all(replace_all(annotation_text(text), ":", "%3A"), ",", "%2C");
}

}  // namespace

Json findings_json(const Findings& findings) {
  Json array = Json::array();
  for (const Finding& finding : findings) {
    array.push_back({{"rule", to_string(finding.rule)},
                     {"severity", severity_name(finding.severity)},
                     {"file", finding.where.file},
                     {"line", finding.where.line},
                     {"message", finding.message},
                     {"fixable", finding.fix.has_value()}});
  }
  return array;
}

std::string count_findings(const Findings& findings) {
  const size_t errors = count_errors(findings);
  return fmt::format("{}, {}", counted(errors, "error"), counted(findings.size() - errors, "warning"));
}

std::string github_annotation(const Finding& finding, const std::string& checkout_prefix) {
  std::string place;
  if (!finding.where.file.empty()) {
    const std::string file =
        (std::filesystem::path(checkout_prefix) / finding.where.file).lexically_normal().string();
    place = fmt::format("file={},", annotation_property(file));
  }
  place += finding.where.line > 0 ? fmt::format("line={},", finding.where.line) : "";
  return fmt::format("::{} {}title={}::{}\n", severity_name(finding.severity), place, to_string(finding.rule),
                     annotation_text(finding.message));
}

void print_findings(const FindingReport& report, FindingFormat format) {
  const bool annotate = format == FindingFormat::github;
  std::string text;
  for (const Finding& finding : report.findings) {
    text += annotate ? github_annotation(finding, report.checkout_prefix)
                     : output_line(to_string(Diagnostic{finding.severity, finding.where, finding.message}));
  }
  (annotate ? print_data : print_note)(text);
}

}  // namespace proctor
