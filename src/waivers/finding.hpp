#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostics.hpp"

namespace proctor {

enum class Rule {
  invalid_file,
  dead_waiver,
  misspelled_waiver,
  duplicate_waiver,
  shadowed_waiver,
  unknown_scope,
  idle_scope,
  upstream_syntax,
  bad_date,
  unselected_block,
  empty_stage,
  unknown_gpu_type,
  repeated_entry,
  unknown_test,
  shell_syntax,
  dead_pattern,
  unknown_fact,
  unmatched_input,
  unsafe_output,
  expired,
  old,
  no_reason,
  no_bug,
};

// Returns the rule's public name, such as "dead-waiver".
std::string_view to_string(Rule rule);

// A correction of the finding's line. It is offered only if the author's intent is certain.
struct LineFix {
  std::optional<std::string> text;  // the new line; if it is absent, the line is deleted
  // A line is deleted only if it holds exactly this text, apart from a leading "- ".
  std::string only;
};

// A problem that `check` or `waive audit` found on one line.
struct Finding {
  Rule rule;
  Severity severity;
  Location where;
  std::string message;
  std::optional<LineFix> fix;
};

using Findings = std::vector<Finding>;

// Sorts by file and line.
void sort_findings(Findings& findings);
size_t count_errors(const Findings& findings);

}  // namespace proctor
