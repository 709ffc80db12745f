#include "waivers/finding.hpp"

#include <algorithm>
#include <tuple>

namespace proctor {

std::string_view to_string(Rule rule) {
  switch (rule) {
    case Rule::invalid_file:
      return "invalid-file";
    case Rule::dead_waiver:
      return "dead-waiver";
    case Rule::misspelled_waiver:
      return "misspelled-waiver";
    case Rule::duplicate_waiver:
      return "duplicate-waiver";
    case Rule::shadowed_waiver:
      return "shadowed-waiver";
    case Rule::unknown_scope:
      return "unknown-scope";
    case Rule::idle_scope:
      return "idle-scope";
    case Rule::upstream_syntax:
      return "upstream-syntax";
    case Rule::bad_date:
      return "bad-date";
    case Rule::unselected_block:
      return "unselected-block";
    case Rule::empty_stage:
      return "empty-stage";
    case Rule::unknown_gpu_type:
      return "unknown-gpu-type";
    case Rule::repeated_entry:
      return "repeated-entry";
    case Rule::unknown_test:
      return "unknown-test";
    case Rule::shell_syntax:
      return "shell-syntax";
    case Rule::dead_pattern:
      return "dead-pattern";
    case Rule::unknown_fact:
      return "unknown-fact";
    case Rule::unmatched_input:
      return "unmatched-input";
    case Rule::unsafe_output:
      return "unsafe-output";
    case Rule::expired:
      return "expired";
    case Rule::old:
      return "old";
    case Rule::no_reason:
      return "no-reason";
    case Rule::no_bug:
      break;
  }
  return "no-bug";
}

void sort_findings(Findings& findings) {
  std::ranges::stable_sort(findings, {},
                           [](const Finding& f) { return std::tie(f.where.file, f.where.line); });
}

size_t count_errors(const Findings& findings) {
  return static_cast<size_t>(std::ranges::count(findings, Severity::error, &Finding::severity));
}

}  // namespace proctor
