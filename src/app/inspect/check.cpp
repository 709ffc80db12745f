#include "app/inspect/check.hpp"

#include <algorithm>
#include <map>

#include "app/collect_check.hpp"
#include "app/inspect/check_inputs.hpp"
#include "app/waive_file.hpp"
#include "base/file_replace.hpp"
#include "base/text.hpp"
#include "check/ignored_rules.hpp"
#include "check/lint.hpp"
#include "inputs/source_file.hpp"
#include "report/webhook/body_template.hpp"

namespace proctor {
namespace {

void add_findings(Findings& findings, const Findings& more) {
  findings.insert(findings.end(), more.begin(), more.end());
}

// A line may only be deleted if it holds nothing else, such as a comment or another item of a YAML flow
// sequence.
bool holds_only(const TextFile& file, const Finding& finding) {
  if (static_cast<size_t>(finding.where.line) > file.lines().size()) {
    return false;
  }
  const std::string_view line = trim(file.lines().at(static_cast<size_t>(finding.where.line - 1)).text);
  return line == finding.fix->only || (line.starts_with("- ") && trim(line.substr(1)) == finding.fix->only);
}

void check_templates(const Project& project, const Config& config, Diagnostics& diagnostics) {
  for (WebhookConfig webhook : config.operator_settings.webhooks) {
    if (const std::string path = webhook.template_path; !path.empty()) {
      set_body_template(webhook, read_source(project.path(path), path, diagnostics), diagnostics);
    }
  }
}

CheckResult inspect_project(const Project& project, bool collect) {
  Diagnostics diagnostics;
  const Catalog catalog = load_catalog(project, diagnostics);
  check_templates(project, catalog.config, diagnostics);
  CheckResult result{.fully_read = catalog.fully_read,
                     .stages = catalog.stages.size(),
                     .lists = catalog.lists.size(),
                     .waivers = catalog.waivers.all().size()};
  Findings& findings = result.report.findings;
  bool only_waivers_unread = true;
  for (const Diagnostic& diagnostic : diagnostics.all()) {
    findings.push_back({Rule::invalid_file, diagnostic.severity, diagnostic.where, diagnostic.message});
    only_waivers_unread = only_waivers_unread && diagnostic.where.file == waive_file_name(catalog.config);
  }
  // If a list or a stage file could not be read, a waiver may seem to match no test although it does.
  if (catalog.fully_read || only_waivers_unread) {
    const TestIndex index(catalog);
    add_findings(findings, lint_waivers(index));
    add_findings(findings, lint_lists_and_stages(catalog));
    add_findings(findings, lint_runs(index));
    add_findings(findings, check_inputs(project, catalog));
    add_findings(findings, collect ? check_collection(project, index) : Findings{});
  }
  drop_ignored_findings(catalog.config.project.ignored_rules, findings);
  std::map<std::string, std::optional<TextFile>> files;
  for (Finding& finding : findings) {
    if (finding.fix && !finding.fix->text) {
      auto& file = files[finding.where.file];
      if (!file) {
        file = read_text_file(project.path(finding.where.file), finding.where.file, diagnostics);
      }
      finding.fix = file && holds_only(*file, finding) ? finding.fix : std::nullopt;
    }
  }
  sort_findings(findings);
  return result;
}

std::map<std::string, Findings> fixable_findings(const Project& project) {
  const CheckResult result = inspect_project(project, false);
  std::map<std::string, Findings> by_file;
  for (const Finding& finding : result.report.findings) {
    if (finding.fix && result.fully_read) {
      by_file[finding.where.file].push_back(finding);
    }
  }
  return by_file;
}

// Returns the findings that were fixed.
Findings apply_fixes(const Project& project, Diagnostics& diagnostics) {
  std::map<std::string, std::optional<TextFile>> files;
  for (const auto& [name, of_file] : fixable_findings(project)) {
    files[name] = read_text_file(project.path(name), name, diagnostics);
  }
  if (files.empty()) {
    return {};
  }
  Findings fixed;
  // Line numbers are only valid if they were found after the file was read, so the project is checked again.
  for (const auto& [name, of_file] : fixable_findings(project)) {
    auto& file = files[name];
    if (!file) {
      continue;
    }
    const std::string original = file->bytes();
    LineEdits edits;
    for (const Finding& finding : of_file) {
      edits[finding.where.line] = finding.fix->text;
    }
    file->edit(edits);
    if (const auto written = save_edited_file(project.path(name), original, file->bytes())) {
      add_findings(fixed, of_file);
    } else {
      diagnostics.error({name}, written.error().message);
    }
  }
  return fixed;
}

}  // namespace

CheckResult check_project(const Project& project, const CheckRequest& request) {
  Findings fixed;
  Diagnostics fix_errors;
  if (request.fix) {
    // A second round is needed because a line with corrected spelling may turn out to repeat another.
    for (int round = 0; round < 2 && !fix_errors.has_errors(); ++round) {
      if (const auto lock = lock_waive_file(project)) {
        add_findings(fixed, apply_fixes(project, fix_errors));
      } else {
        fix_errors.error({}, lock.error().message);
      }
    }
  }
  CheckResult result = inspect_project(project, request.collect);
  Findings findings = std::move(result.report.findings);
  for (const Diagnostic& error : fix_errors.all()) {
    findings.push_back({Rule::invalid_file, error.severity, error.where, error.message});
  }
  result.fixed = std::move(fixed);
  result.report = make_finding_report(project, std::move(findings), request.strict, request.format);
  return result;
}

}  // namespace proctor
