#include "check/ignored_rules.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/suggest.hpp"
#include "base/wildcard.hpp"

namespace proctor {
namespace {

// The other rules belong to `waive audit`, or report what also stops a run or makes it go wrong.
std::vector<std::string> ignorable_rules() {
  std::vector<std::string> names;
  for (const Rule rule :
       {Rule::dead_waiver, Rule::misspelled_waiver, Rule::duplicate_waiver, Rule::shadowed_waiver,
        Rule::unknown_scope, Rule::idle_scope, Rule::upstream_syntax, Rule::bad_date, Rule::unselected_block,
        Rule::unknown_gpu_type, Rule::repeated_entry, Rule::unknown_test, Rule::unknown_fact,
        Rule::unmatched_input, Rule::unsafe_output}) {
    names.emplace_back(to_string(rule));
  }
  return names;
}

}  // namespace

void drop_ignored_findings(const std::vector<IgnoredRule>& ignored, Findings& findings) {
  const auto names = ignorable_rules();
  for (const IgnoredRule& item : ignored) {
    if (std::ranges::find(names, item.rule) == names.end()) {
      findings.push_back(
          {Rule::invalid_file, Severity::error, item.where,
           fmt::format("'{}' is no rule that check can ignore{}", item.rule, suggestion(item.rule, names))});
      continue;
    }
    std::erase_if(findings, [&](const Finding& finding) {
      return to_string(finding.rule) == item.rule && any_wildcard_matches(item.files, finding.where.file);
    });
  }
}

}  // namespace proctor
