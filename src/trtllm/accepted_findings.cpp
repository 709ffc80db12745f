#include "trtllm/accepted_findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "catalog/yaml_text.hpp"
#include "check/lint.hpp"
#include "waivers/scopes.hpp"

namespace proctor {
namespace {

// A scope that names no real GPU is a typing mistake, which must stay visible.
bool names_real_gpu(const Finding& finding, const Catalog& catalog) {
  const auto& waivers = catalog.waivers.all();
  const auto waiver = std::ranges::find(waivers, finding.where, &Waiver::where);
  return waiver != waivers.end() && is_machine_scope(waiver->scope, catalog.config.project.gpu_types);
}

}  // namespace

std::string format_accepted_findings(const Catalog& catalog, const std::optional<std::string>& qa_lists,
                                     Diagnostics& diagnostics) {
  Findings findings = lint_waivers(TestIndex(catalog));
  std::ranges::move(lint_lists_and_stages(catalog), std::back_inserter(findings));
  sort_findings(findings);
  std::string text;
  for (const Rule rule : {Rule::unselected_block, Rule::repeated_entry, Rule::unknown_gpu_type,
                          Rule::unknown_scope, Rule::idle_scope, Rule::shadowed_waiver}) {
    const bool covers_qa = qa_lists && rule == Rule::unselected_block;
    Findings found;
    std::ranges::copy_if(findings, std::back_inserter(found), [&](const Finding& finding) {
      return finding.rule == rule && !(covers_qa && finding.where.file.starts_with(*qa_lists + "/"));
    });
    if (rule == Rule::unknown_scope && !std::ranges::all_of(found, [&](const Finding& finding) {
          return names_real_gpu(finding, catalog);
        })) {
      continue;
    }
    std::set<std::string> files;
    if (covers_qa) {
      files.insert(yaml_scalar(*qa_lists + "/*"));
    }
    for (const Finding& finding : found) {
      files.insert(yaml_scalar(finding.where.file));
    }
    if (!files.empty()) {
      text += fmt::format("    - rule: {}\n      files:\n        - {}\n", to_string(rule),
                          join({files.begin(), files.end()}, "\n        - "));
    }
    if (!found.empty()) {
      diagnostics.warning(
          found.front().where,
          fmt::format("'check.ignore' in {} hides {} of the rule {}, such as: {}", k_config_file,
                      counted(found.size(), "finding"), to_string(rule), found.front().message));
    }
  }
  return text.empty() ? "" : "check:\n  ignore:\n" + text;
}

}  // namespace proctor
